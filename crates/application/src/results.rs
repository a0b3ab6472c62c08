//! Makes the report of a program from its journal. The launches stay there, since there may be millions.

use std::collections::BTreeMap;
use std::io;

use serde::ser::{Error as _, SerializeMap, SerializeSeq};
use serde::{Serialize, Serializer};
use ventus_base::Error;
use ventus_device::Options;
use ventus_device::raw::Config;
use ventus_report::{Finding, Kind, LaunchReport, Report, Reporter};

use crate::channel::Channel;
use crate::profiles::Profiles;
use crate::record::Record;
use crate::totals::{KernelTotals, Kernels};

/// As JSON, it is the report with its launches, and with `kernels` before them.
pub struct Results<'a> {
    /// It lists no launch.
    pub report: Report,
    /// They are in the order of [`Kernels::ranked`].
    pub kernels: Vec<KernelTotals>,
    pub profiles: Profiles,
    /// The first thing that an option asked for, and that the platform could not do.
    pub failure: Option<String>,
    channel: &'a Channel,
    /// A child that the program has left behind may still add to the journal.
    journal_bytes: u64,
}

impl<'a> Results<'a> {
    /// `options` are those that the program was run with.
    pub fn read(channel: &'a Channel, options: &Options) -> Result<Self, Error> {
        let empty = Reporter::new(Config::of(options).mode, Config::of(options).machine.base());
        let (mut report, journal_bytes) = (empty.report().clone(), channel.journal_bytes().map_err(unreadable)?);
        let mut kernels = Kernels::default();
        // All programs are linked for the same addresses, so only one kernel's findings may fold by their pc.
        let mut reporters: BTreeMap<Option<String>, Reporter> = BTreeMap::new();
        let mut fold = |finding: Finding, add: fn(&mut Reporter, Finding)| {
            add(reporters.entry(finding.kernel.clone()).or_insert_with(|| empty.clone()), finding);
        };
        let (mut running, mut profiles, mut failure) = (BTreeMap::new(), Profiles::default(), None);
        // The notes of a launch, by its number, with how many launches had them.
        let mut noted: BTreeMap<usize, (Vec<Finding>, u64)> = BTreeMap::new();
        for record in channel.read(journal_bytes).map_err(unreadable)? {
            match record.map_err(unreadable)? {
                Record::Running { number, kernel } => _ = running.insert(number, kernel),
                Record::Launch(launch) => {
                    running.remove(&launch.number);
                    kernels.add(launch);
                }
                Record::Profile(launch) => profiles.add(*launch),
                Record::Fault(fault) => fold(fault, Reporter::add_fault),
                Record::Checked(finding) => fold(finding, Reporter::add_checked),
                Record::Notes { number, notes } => _ = noted.insert(number, (notes, 1)),
                Record::SameNotes(number) => _ = noted.entry(number).and_modify(|(_, launches)| *launches += 1),
                Record::Refusal(why) => fold(Finding::new(Kind::Refused, why), Reporter::note),
                Record::Failure(why) => _ = failure.get_or_insert(why),
                Record::Machine(keys) => report.machine = keys,
            }
        }
        for (notes, launches) in noted.into_values() {
            for mut note in notes {
                note.count *= launches;
                fold(note, Reporter::note);
            }
        }
        for mut reporter in reporters.into_values() {
            let own = reporter.take();
            report.findings.extend(own.findings);
            report.notes.extend(own.notes);
        }
        report.findings.sort_by_key(|finding| finding.launch);
        let kernels = kernels.ranked();
        let ended: u64 = kernels.iter().map(|totals| totals.launches).sum();
        report.notes.extend(unfinished(running, channel.launches_begun()?.saturating_sub(ended as usize)));
        Ok(Self { report, kernels, profiles, failure, channel, journal_bytes })
    }

    /// The launches in the order in which they began. The journal has them in the order in which they ended.
    pub fn launches(&self) -> Result<impl Iterator<Item = Result<LaunchReport, Error>>, Error> {
        let mut records = self.channel.read(self.journal_bytes).map_err(unreadable)?.fuse();
        let (mut early, mut number) = (BTreeMap::new(), 0);
        Ok(std::iter::from_fn(move || {
            number += 1;
            while !early.contains_key(&number) {
                match records.next() {
                    Some(Ok(Record::Launch(launch))) => _ = early.insert(launch.number, launch),
                    Some(Ok(_)) => {}
                    Some(Err(cause)) => return Some(Err(unreadable(cause))),
                    None => break,
                }
            }
            early.pop_first().map(|(_, launch)| Ok(launch))
        }))
    }
}

fn unreadable(cause: io::Error) -> Error {
    Error::new(format!("the record of the launches cannot be read: {cause}"))
}

/// Notes the launches that began and have no record. Those that were `running` for a while are known by name.
fn unfinished(running: BTreeMap<usize, String>, missing: usize) -> Vec<Finding> {
    let nameless = missing.saturating_sub(running.len());
    let mut notes = Vec::new();
    for (number, kernel) in running {
        let text = format!("launch {number}, of {kernel}, was still running when its process ended");
        let mut note = Finding::new(Kind::Interrupted, text);
        (note.kernel, note.launch) = (Some(kernel), Some(number));
        notes.push(note);
    }
    if nameless > 0 {
        let text = format!("the report lacks {nameless} of the launches that began, since no end was recorded");
        notes.push(Finding::new(Kind::Interrupted, text));
    }
    notes
}

impl Serialize for Results<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let fields = serde_json::to_value(&self.report).map_err(S::Error::custom)?;
        let mut map = serializer.serialize_map(None)?;
        for (name, value) in fields.as_object().into_iter().flatten() {
            if name == "launches" {
                map.serialize_entry("kernels", &self.kernels)?;
                map.serialize_entry(name, &Launches(self))?;
            } else {
                map.serialize_entry(name, value)?;
            }
        }
        map.end()
    }
}

/// The list of launches, which is written as it is read.
struct Launches<'a>(&'a Results<'a>);

impl Serialize for Launches<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(None)?;
        for launch in self.0.launches().map_err(S::Error::custom)? {
            list.serialize_element(&launch.map_err(S::Error::custom)?)?;
        }
        list.end()
    }
}
