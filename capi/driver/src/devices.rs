//! The open devices. Each has a lock of its own, so one device's launch holds up no other.

use std::sync::{Arc, Mutex};

use ventus_base::Error;
use ventus_program::DESCRIPTOR_VALUES;
use ventus_validate::Driver;

use crate::boundary::locked;
use crate::journal;
use crate::settings::Settings;

/// A handle is a place here, from 1.
static DEVICES: Mutex<Vec<Option<Arc<Mutex<Open>>>>> = Mutex::new(Vec::new());

pub struct Open {
    pub driver: Driver,
    pub has_failed: bool,
    is_verbose: bool,
}

pub fn open(Settings { options, records, json, is_verbose }: Settings) -> Result<usize, Error> {
    let driver = Driver::new(&options, records)?;
    journal::open(&options, json);
    let mut devices = locked(&DEVICES);
    devices.push(Some(Arc::new(Mutex::new(Open { driver, has_failed: false, is_verbose }))));
    Ok(devices.len())
}

pub fn with(handle: usize, call: impl FnOnce(&mut Open) -> Result<(), Error>) -> Result<(), Error> {
    let device = locked(&DEVICES).get(handle.wrapping_sub(1)).cloned().flatten().ok_or_else(not_open)?;
    call(&mut locked(&device))
}

pub fn close(handle: usize) -> Result<(), Error> {
    locked(&DEVICES).get_mut(handle.wrapping_sub(1)).and_then(Option::take).ok_or_else(not_open)?;
    journal::save()
}

fn not_open() -> Error {
    Error::new("the handle is not that of an open device")
}

impl Open {
    pub fn launch(&mut self, descriptor: &[u64; DESCRIPTOR_VALUES]) -> Result<(), Error> {
        let result = self.driver.launch(descriptor, journal::next_number_of);
        self.has_failed = result.is_err();
        // After a failure PoCL aborts, so the report cannot wait.
        let saved = journal::add(self.driver.take_report(), self.is_verbose, self.has_failed);
        result.and(saved)
    }
}
