//! The keys with which a job file describes the data of a buffer or an expectation.

use std::path::Path;

use toml::Value;
use ventus_base::Error;
use ventus_device::raw::{Allocator, Placement};
use ventus_program::Element;

use crate::argument_text::NewBuffer;
use crate::array::Array;
use crate::contents::Contents;
use crate::ramp::Ramp;

pub struct Data<'a> {
    pub file: Option<&'a Path>,
    pub element: Option<&'a str>,
    pub values: Option<&'a [Value]>,
    pub count: Option<u64>,
    /// `start` and `step`.
    pub ramp: [Option<&'a Value>; 2],
}

impl Data<'_> {
    pub fn load(self, folder: &Path) -> Result<NewBuffer, Error> {
        let element: Option<Element> = self.element.map(str::parse).transpose()?;
        match (self.file, self.values, self.count, self.ramp, element) {
            (Some(file), None, None, [None, None], _) => {
                let path = folder.join(file);
                let array = typed_file(&path, element)?;
                Ok(NewBuffer { read_from: Some(path), ..NewBuffer::holding(array) })
            }
            (None, Some(values @ [_, ..]), None, [None, None], Some(element)) => {
                Array::collect(element, values.iter().map(|value| element.parse(&text_of(value))))
                    .map(NewBuffer::holding)
            }
            (None, None, Some(count @ 1..), [start, step], Some(element)) => {
                let mut array = Array::zeros(Some(element), count);
                Allocator::default().allocate(array.contents.size(), Placement::Guarded)?;
                if start.or(step).is_some() {
                    let [start, step] = [start, step].map(|term| term.map_or("0".to_owned(), text_of));
                    array.contents = Contents::ramp(Ramp::new(element, count, &start, &step)?, array.contents.size());
                }
                Ok(NewBuffer::holding(array))
            }
            _ => Err(Error::new(
                "give a `file`; or a `type` and `values`; or a `type` and a `count` above 0, with any `start` and `step`",
            )),
        }
    }
}

fn typed_file(path: &Path, element: Option<Element>) -> Result<Array, Error> {
    let mut array = Array::read(path)?;
    match (array.layout.element, element) {
        (Some(held), Some(named)) if held != named => Err(Error::in_file(path, format!("holds {held}, not {named}"))),
        (None, Some(named)) if !array.contents.size().is_multiple_of(named.bytes as u64) => {
            Err(Error::in_file(path, format!("{} bytes are not a whole number of {named}", array.contents.size())))
        }
        (held, named) => {
            array.layout.element = held.or(named);
            Ok(array)
        }
    }
}

/// A number may be given as one, or in a string.
pub fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
