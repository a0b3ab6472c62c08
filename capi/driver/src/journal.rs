//! The record of every launch of the process. PoCL closes its device and opens it again, and all its devices have the
//! same files, so the record must outlast each of them.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Mutex;

use ventus_base::{Error, output};
use ventus_device::Options;
use ventus_device::raw::Config;
use ventus_report::{Report, Reporter};

use crate::boundary::{guarded, locked, tell};

/// It begins when the first device is opened.
static JOURNAL: Mutex<Option<Journal>> = Mutex::new(None);

struct Journal {
    reporter: Reporter,
    launches_by_kernel: HashMap<String, usize>,
    json: Option<PathBuf>,
    /// How many launches the JSON file has, unless it has yet to be written.
    launches_saved: Option<usize>,
}

unsafe extern "C" {
    safe fn atexit(call: extern "C" fn()) -> std::ffi::c_int;
}

/// PoCL seldom closes its device.
extern "C" fn save_at_exit() {
    // The exit must not wait for another thread, which in the child of a `fork` does not even exist.
    if let Ok(mut journal) = JOURNAL.try_lock() {
        guarded(|| journal.as_mut().map_or(Ok(()), Journal::save));
    }
}

fn with<T>(act: impl FnOnce(&mut Journal) -> T) -> T {
    act(locked(&JOURNAL).as_mut().expect("a device has been opened"))
}

/// From now on the report goes to `json`.
pub fn open(options: &Options, json: Option<PathBuf>) {
    let mut journal = locked(&JOURNAL);
    let journal = journal.get_or_insert_with(|| {
        atexit(save_at_exit);
        let config = Config::of(options);
        let reporter = Reporter::new(config.mode, config.machine.base());
        Journal { reporter, launches_by_kernel: HashMap::new(), json: None, launches_saved: None }
    });
    if journal.json != json {
        (journal.json, journal.launches_saved) = (json, None);
    }
}

/// Counts a launch of `kernel`, and returns how many there were before.
pub fn next_number_of(kernel: &str) -> usize {
    with(|journal| {
        let launches = journal.launches_by_kernel.entry(kernel.to_owned()).or_default();
        *launches += 1;
        *launches - 1
    })
}

/// Adds the report of one launch.
pub fn add(report: Report, is_verbose: bool, must_save: bool) -> Result<(), Error> {
    with(|journal| {
        for launch in report.launches.iter().filter(|_| is_verbose) {
            let cycles = launch.cycles.map_or_else(String::new, |cycles| format!(", {cycles} cycles"));
            tell(&launch.kernel, &format!("{} warp instructions{cycles}", launch.warp_instructions));
        }
        let known_notes = journal.reporter.report().notes.len();
        journal.reporter.append(report);
        for note in journal.reporter.report().notes[known_notes..].iter().filter(|_| is_verbose) {
            tell("note", &note.message);
        }
        // The file is written whole each time, so ever more rarely.
        let is_due = journal.launches_saved.is_none_or(|saved| journal.reporter.launches() > saved + saved / 16);
        if must_save || is_due { journal.save() } else { Ok(()) }
    })
}

pub fn save() -> Result<(), Error> {
    with(Journal::save)
}

pub fn to_json() -> String {
    with(|journal| journal.reporter.report().to_json())
}

impl Journal {
    fn save(&mut self) -> Result<(), Error> {
        let (Some(path), launches) = (&self.json, self.reporter.launches()) else { return Ok(()) };
        if self.launches_saved != Some(launches) {
            output::write_whole(path, |file| file.write_all(self.reporter.report().to_json().as_bytes()))?;
            self.launches_saved = Some(launches);
        }
        Ok(())
    }
}
