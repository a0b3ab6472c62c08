//! Fits the data that a user expects to the buffer that it is compared with: its type and its length.

use std::cell::OnceCell;
use std::path::Path;

use ventus_base::Error;
use ventus_exec::Memory;
use ventus_program::{Element, Kind};

use crate::array::Array;
use crate::contents::Contents;
use crate::expectation::{Expectation, Rest, too_short};
use crate::item::Item;
use crate::job::Job;
use crate::named_file::{FileUse, NamedFile};
use crate::tolerance::Tolerance;

/// Expected data, as the user gave it.
pub(super) struct Expected {
    pub values: Array,
    pub tolerance: Tolerance,
    /// The user has said that it may end before the buffer does.
    pub is_partial: bool,
    /// The user has named the type to compare as, so it need not be the buffer's.
    pub is_type_named: bool,
}

/// The buffers that memory has after the last launch. They are worked out once for all of a job's expectations.
pub(super) type LazyLayout = OnceCell<Result<Memory, Error>>;

/// What is known of the memory at a place.
struct Target {
    address: u32,
    /// The size of the buffer from `address` to its end.
    room: u64,
    /// The type that the user gave the buffer.
    own_type: Option<Item>,
    /// The type that a kernel's parameter points to.
    declared_type: Option<Item>,
    /// What is asked of the buffer after short expected data. With `None`, the data must cover all of it.
    rest: Option<Rest>,
}

impl Job {
    /// `place` is an address, a buffer's name, or `argN` or a parameter's name of the last launch.
    pub fn expect(&mut self, place: &str, values: Array, tolerance: Tolerance) -> Result<(), Error> {
        self.expect_or_refuse(place, Expected { values, tolerance, is_partial: false, is_type_named: false })
    }

    /// As [`Self::expect`], with the values in a buffer file, which may cover just the start if `is_partial`.
    pub fn expect_file(
        &mut self,
        place: &str,
        path: &Path,
        tolerance: Tolerance,
        is_partial: bool,
    ) -> Result<(), Error> {
        self.expect_or_refuse(
            place,
            Expected { values: Array::read(path)?, tolerance, is_partial, is_type_named: false },
        )?;
        self.files_read.push(NamedFile::new(path, FileUse::Input));
        Ok(())
    }

    fn expect_or_refuse(&mut self, place: &str, expected: Expected) -> Result<(), Error> {
        let expectation = self.expectation(place, expected, &LazyLayout::new())?;
        if let Some(objection) = expectation.objection {
            let remark = expectation.remark.map(|remark| format!("; {remark}")).unwrap_or_default();
            return Err(Error::new(objection + &remark));
        }
        self.expectations.push(expectation);
        Ok(())
    }

    pub(super) fn expectation(
        &self,
        place: &str,
        expected: Expected,
        final_layout: &LazyLayout,
    ) -> Result<Expectation, Error> {
        let Expected { values: Array { layout, mut contents }, mut tolerance, is_partial, is_type_named } = expected;
        let Target { address, room, own_type, declared_type, rest } =
            self.target(place, contents.size(), final_layout)?;
        if contents.size() == 0 {
            return Err(Error::new("the expected data is empty"));
        }
        if layout.npy.is_none() {
            contents = without_padding(contents, room)?;
        }
        let size = contents.size();
        let buffer_type = own_type.as_ref().or(declared_type.as_ref());
        let (item, is_type_assumed) = type_to_compare(layout.item(), buffer_type, size, tolerance);

        let (mut objection, mut remark) = (None, None);
        if let Some(buffer_type) = buffer_type
            && !buffer_type.takes(&item)
        {
            let conflict = format!("the expected data is of {item}, but the buffer is of {buffer_type}");
            // `--dump` writes any memory as such words.
            let is_raw_words = item == Element::U32.into();
            if own_type.is_some() && layout.npy.is_some() && !is_type_named && !is_raw_words {
                objection = Some(conflict);
            } else {
                // Equal bits still prove something, and a kernel may cast its pointer.
                if buffer_type.scalars.iter().any(|scalar| scalar.element.kind != Kind::Float) {
                    tolerance = Tolerance::default();
                }
                remark = Some(conflict);
            }
        }
        if objection.is_none() && size > room {
            let conflict = remark.map(|remark| format!("; {remark}")).unwrap_or_default();
            return Err(Error::new(format!("{size} bytes are expected, but {place} has only {room}{conflict}")));
        }
        if objection.is_none() && size < room && rest.is_none() && !is_partial {
            objection = Some(too_short(size, room, &item));
        }
        let rest = match rest {
            Some(rest) if !is_partial => rest,
            _ => Rest::Ignored,
        };
        let place = place.to_owned();
        Ok(Expectation { place, address, contents, item, is_type_assumed, tolerance, room, rest, remark, objection })
    }

    /// The element type of the buffer at `place`, from the user or else from a kernel's signature.
    pub(super) fn element_at(&self, place: &str, final_layout: &LazyLayout) -> Result<Option<Element>, Error> {
        let Target { own_type, declared_type, .. } = self.target(place, 0, final_layout)?;
        Ok(own_type.or(declared_type).and_then(|item| item.uniform_element()))
    }

    /// In a dump, the `size` bytes that are to be compared may run on from one buffer into the next.
    fn target(&self, place: &str, size: u64, final_layout: &LazyLayout) -> Result<Target, Error> {
        let address = self.address_of(place)?;
        let holds = |base: u32, size: u64| address >= base && u64::from(address - base) < size;
        if let Some(buffer) = self.buffer_holding(address) {
            let own_type = buffer.array.layout.item();
            let is_scratch = own_type.is_none() && buffer.array.contents.is_blank();
            let rest =
                if address != buffer.address { Some(Rest::Ignored) } else { is_scratch.then_some(Rest::MustBeZero) };
            let room = buffer.size - u64::from(address - buffer.address);
            let declared_type = self.index.declared_element(buffer.address).map(Item::from);
            return Ok(Target { address, room, own_type, declared_type, rest });
        }

        let memory = final_layout.get_or_init(|| self.final_layout()).as_ref().map_err(Error::clone)?;
        memory.check_readable(address, size)?;
        let buffer =
            memory.buffers().around(address).into_iter().rfind(|buffer| holds(buffer.base, buffer.size.into()));
        let room = buffer.map_or(0, |buffer| buffer.range().end - u64::from(address)).max(size);
        let rest = if place.starts_with(|c: char| c.is_ascii_digit()) { Rest::Unclaimed } else { Rest::MustBeZero };
        Ok(Target { address, room, own_type: None, declared_type: None, rest: Some(rest) })
    }
}

/// A `.hex` file holds whole words, so one that was saved from a buffer of `room` bytes may end in zeros beyond it.
fn without_padding(contents: Contents, room: u64) -> Result<Contents, Error> {
    let size = contents.size();
    if size == room.next_multiple_of(4) && contents.read(room..size)?.iter().all(|&byte| byte == 0) {
        return Ok(contents.part(0..room));
    }
    Ok(contents)
}

/// The type as which `size` bytes of expected data are compared, and whether only the tolerance suggests it.
fn type_to_compare(
    data_type: Option<Item>,
    buffer_type: Option<&Item>,
    size: u64,
    tolerance: Tolerance,
) -> (Item, bool) {
    match (data_type, buffer_type) {
        (Some(item), _) => (item, false),
        (None, Some(item)) if size.is_multiple_of(item.bytes as u64) => (item.clone(), false),
        (None, None) if !tolerance.is_exact() && size.is_multiple_of(4) => (Element::F32.into(), true),
        (None, _) => (Element::for_untyped(size).into(), false),
    }
}
