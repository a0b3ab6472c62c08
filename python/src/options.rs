//! The keywords that choose a machine and a way of running.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict};
use ventus_device::Options;
use ventus_device::raw::Config;
use ventus_report::Mode;

use crate::errors::{InputError, OrRaise};

/// A keyword that is no option is a key of the machine, and one that is `None` keeps its default.
pub fn options_of(keywords: Option<&Bound<PyDict>>) -> PyResult<Options> {
    let mut given = Vec::new();
    for (name, value) in keywords.into_iter().flatten().filter(|(_, value)| !value.is_none()) {
        given.push((name.extract::<String>()?, value));
    }
    // Choosing the machine voids the keys that have been set.
    given.sort_by_key(|(name, _)| name != "machine");
    let options =
        given.iter().try_fold(Options::default(), |options, (name, value)| with_option(options, name, value))?;
    if let Config { mode: Mode::Functional, timed: Some(_), .. } = Config::of(&options) {
        return Err(InputError::new_err("`timed` runs the other launches functionally; leave out mode=\"functional\""));
    }
    Ok(options)
}

fn with_option(options: Options, name: &str, value: &Bound<PyAny>) -> PyResult<Options> {
    match name {
        "machine" => options.machine(&taken::<PathBuf>(name, value)?.to_string_lossy()).or_raise(),
        "mode" => match taken::<String>(name, value)?.to_ascii_lowercase().as_str() {
            "timed" => Ok(options.mode(Mode::Timed)),
            "functional" => Ok(options.mode(Mode::Functional)),
            other => Err(InputError::new_err(format!("mode is `{other}`, but must be timed or functional"))),
        },
        "timed" => options.timed(&taken::<String>(name, value)?).or_raise(),
        "check" => Ok(options.check(taken(name, value)?)),
        "threads" => Ok(options.threads(taken(name, value)?)),
        "shuffle" => Ok(options.shuffle(taken(name, value)?)),
        "max_instructions" => Ok(options.max_instructions(taken(name, value)?)),
        key => options.set(key, &key_text(value)?).or_raise(),
    }
}

/// Spells a key's value as `--set` takes it.
pub fn key_text(value: &Bound<PyAny>) -> PyResult<String> {
    let text = value.str()?.to_string();
    Ok(if value.is_instance_of::<PyBool>() { text.to_ascii_lowercase() } else { text })
}

/// Converts a value, and names it in the exception if that fails.
pub fn taken<'py, T: FromPyObjectOwned<'py>>(name: &str, value: &Bound<'py, PyAny>) -> PyResult<T> {
    value.extract().map_err(|error: T::Error| {
        let (py, error) = (value.py(), error.into());
        PyErr::from_type(error.get_type(py), format!("{name}: {}", error.value(py)))
    })
}
