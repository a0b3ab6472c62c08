//! Where the results of launches go: to the journal of `exec`, or else, if they are errors, to standard error.

use std::collections::HashMap;
use std::fs::File;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, Once};

use memmap2::{MmapOptions, MmapRaw};
use ventus_application::{Channel, Record};
use ventus_base::Error;
use ventus_machine::Machine;
use ventus_report::{Finding, Report};

use crate::boundary::{locked, tell_error};

pub struct Reports {
    channel: Option<Channel>,
    /// It holds the number of launches that have begun, which under `exec` are those of all the program's processes.
    counter: MmapRaw,
    /// The machine that the journal has been told of.
    machine: Mutex<Machine>,
    /// For each kernel, the last launch whose notes were written out, and those notes.
    noted: Mutex<HashMap<String, (usize, Vec<Finding>)>>,
}

impl Reports {
    pub fn new(channel: Option<Channel>, machine: &Machine) -> Result<Self, Error> {
        let mut options = MmapOptions::new();
        options.len(size_of::<AtomicU64>());
        let counter = match &channel {
            Some(channel) => {
                File::options().read(true).write(true).open(channel.counter()).and_then(|file| options.map_raw(&file))
            }
            None => options.map_anon().map(MmapRaw::from),
        };
        let counter = counter.map_err(|cause| Error::new(format!("cannot map the count of launches: {cause}")))?;
        Ok(Self { channel, counter, machine: Mutex::new(machine.clone()), noted: Mutex::default() })
    }

    pub fn next_launch_number(&self) -> usize {
        // SAFETY: the mapping is aligned and writable, and every process changes it only by this operation.
        let counter = unsafe { AtomicU64::from_ptr(self.counter.as_mut_ptr().cast()) };
        counter.fetch_add(1, Ordering::SeqCst) as usize + 1
    }

    /// The records are written at once, so that they outlast a crash of the program.
    pub fn add(&self, records: &[Record]) {
        static FAILURE: Once = Once::new();
        match self.channel.as_ref().map(|channel| channel.write(records)) {
            Some(Ok(())) => return,
            Some(Err(error)) => FAILURE.call_once(|| tell_error(&format!("the report will lack launches: {error}"))),
            None => {}
        }
        for record in records {
            if let Record::Fault(finding) | Record::Checked(finding) = record {
                tell_error(&finding.message);
            }
        }
    }

    pub fn refused(&self, why: &str) {
        self.add(&[Record::Refusal(why.to_owned())]);
    }

    /// Most launches of a kernel have the same notes, which may be many. `word` gives a note its final wording.
    pub fn notes(&self, kernel: &str, number: usize, notes: &[Finding], word: impl Fn(&Finding) -> Finding) -> Record {
        let mut noted = locked(&self.noted);
        if let Some((earlier, _)) = noted.get(kernel).filter(|(_, known)| known == notes) {
            return Record::SameNotes(*earlier);
        }
        noted.insert(kernel.to_owned(), (number, notes.to_vec()));
        Record::Notes { number, notes: notes.iter().map(word).collect() }
    }

    /// Code that only `ventus-2026` runs changes the machine, unless the user has named one.
    pub fn change_of_machine(&self, machine: &Machine, report: &Report) -> Option<Record> {
        let mut known = locked(&self.machine);
        (*known != *machine).then(|| {
            *known = machine.clone();
            Record::Machine(report.machine.clone())
        })
    }
}
