//! The open devices, and their reports.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use ventus_emu::launch::DESCRIPTOR_VALUES;
use ventus_emu::validate::Driver;
use ventus_emu::{Error, output};

use crate::settings::Settings;
use crate::{guarded, tell};

/// A handle is a place here, from 1.
static DEVICES: Mutex<Vec<Option<Open>>> = Mutex::new(Vec::new());

pub struct Open {
    pub driver: Driver,
    pub has_failed: bool,
    json: Option<PathBuf>,
    launches_saved: usize,
    is_verbose: bool,
}

unsafe extern "C" {
    safe fn atexit(call: extern "C" fn()) -> std::ffi::c_int;
}

/// PoCL seldom closes its device.
extern "C" fn save_at_exit() {
    // Another thread may be in a launch, and the exit must not wait for it.
    if let Ok(mut devices) = DEVICES.try_lock() {
        guarded(|| devices.iter_mut().flatten().try_for_each(Open::save));
    }
}

fn devices() -> MutexGuard<'static, Vec<Option<Open>>> {
    DEVICES.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn open(Settings { options, records, json, is_verbose }: Settings) -> Result<usize, Error> {
    static REGISTRATION: Once = Once::new();
    REGISTRATION.call_once(|| _ = atexit(save_at_exit));
    let open = Open { driver: Driver::new(options, records)?, has_failed: false, json, launches_saved: 0, is_verbose };
    let mut devices = devices();
    devices.push(Some(open));
    Ok(devices.len())
}

pub fn with(handle: usize, call: impl FnOnce(&mut Open) -> Result<(), Error>) -> Result<(), Error> {
    call(devices().get_mut(handle.wrapping_sub(1)).and_then(Option::as_mut).ok_or_else(not_open)?)
}

pub fn close(handle: usize) -> Result<(), Error> {
    devices().get_mut(handle.wrapping_sub(1)).and_then(Option::take).ok_or_else(not_open)?.save()
}

fn not_open() -> Error {
    Error::new("the handle is not that of an open device")
}

impl Open {
    pub fn launch(&mut self, descriptor: &[u64; DESCRIPTOR_VALUES]) -> Result<(), Error> {
        let (launches, notes) = (self.driver.report().launches.len(), self.driver.report().notes.len());
        let result = self.driver.launch(descriptor);
        self.has_failed = result.is_err();
        let report = self.driver.report();
        if let Some(launch) = report.launches.get(launches).filter(|_| self.is_verbose) {
            let cycles = launch.cycles.map_or_else(String::new, |cycles| format!(", {cycles} cycles"));
            tell(&launch.kernel, &format!("{} warp instructions{cycles}", launch.warp_instructions));
            report.notes[notes..].iter().for_each(|note| tell("note", &note.message));
        }
        // The file is written whole each time, so ever more rarely. After a failure PoCL aborts.
        let is_due = self.has_failed || report.launches.len() > self.launches_saved + self.launches_saved / 16;
        let saved = if is_due { self.save() } else { Ok(()) };
        result.and(saved)
    }

    fn save(&mut self) -> Result<(), Error> {
        let report = self.driver.report();
        self.launches_saved = report.launches.len();
        self.json
            .iter()
            .try_for_each(|path| output::write_whole(path, |file| file.write_all(report.to_json().as_bytes())))
    }
}
