//! Runs one launch, and passes on what it printed and what was found.

use std::io::Write;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use ventus_application::{Capture, Record, placed};
use ventus_base::{Error, ErrorKind};
use ventus_device::{Device, raw};
use ventus_exec::Launch;
use ventus_program::Invocation;
use ventus_report::{Finding, Kind, LaunchReport};

use super::Gpu;

/// The journal is told of a launch that has run this long, in case the process ends before it does.
const LONG_LAUNCH: Duration = Duration::from_millis(20);

unsafe extern "C" {
    #[cfg_attr(target_vendor = "apple", link_name = "__stdoutp")]
    static mut stdout: *mut libc::FILE;
}

/// A launch that has been found to suit the machine.
pub struct Planned {
    pub invocation: Invocation,
    pub launch: Launch,
    /// The size of each argument that is a buffer, with its padding.
    pub buffer_sizes: Vec<usize>,
}

impl Gpu {
    /// Returns the cycles that the launch took, which are 0 unless it was timed.
    pub fn launch(&self, device: &mut Device, planned: &Planned) -> Result<u64, Error> {
        // Only a panic leaves a launch unfinished.
        if let Some(abandoned) = device.running() {
            abandoned.cancel();
        }
        raw::reporter(device).clear();
        let number = self.reports.next_launch_number();
        let ended = self.run(device, planned, number);
        if let Some(launch) = device.report().launches.last() {
            print(&launch.printed_bytes);
        }
        self.reports.add(&self.records(device, &planned.invocation, number, ended.as_ref().err()));
        Ok(ended?.cycles.unwrap_or(0))
    }

    fn run(&self, device: &mut Device, planned: &Planned, number: usize) -> Result<LaunchReport, Error> {
        let Planned { invocation, launch, buffer_sizes } = planned;
        let mode = self.config.mode_of(number, &launch.kernel);
        let running = raw::start_invocation(device, invocation, launch.clone(), Some(mode))?;
        let capture = self.capture.as_ref().filter(|(choice, _)| choice.covers(number, &launch.kernel));
        let capture = capture.map(|(_, folder)| Capture::begin(folder, number, invocation, buffer_sizes, &running));

        let mut started = Some(Instant::now());
        let mut running = running.monitor(move |_| {
            if started.take_if(|started| started.elapsed() >= LONG_LAUNCH).is_some() {
                self.reports.add(&[Record::Running { number, kernel: launch.kernel.clone() }]);
            }
            ControlFlow::Continue(())
        });
        let recorded = self.profiler.run(&mut running)?;
        let ended = running.finish();
        if let Some((recorded, launch)) = recorded.zip(last_launch(device, number)) {
            self.reports.add(&[self.profiler.record(recorded, launch)]);
        }
        let complete = |capture: Capture| if ended.is_ok() { capture.expect_results(device) } else { Ok(()) };
        if let Some(Err(error)) = capture.map(|capture| capture.and_then(complete)) {
            self.reports.add(&[Record::Failure(format!("launch {number} was not captured: {error}"))]);
        }
        ended
    }

    fn records(&self, device: &Device, invocation: &Invocation, number: usize, error: Option<&Error>) -> Vec<Record> {
        let report = device.report();
        let place = |finding: &Finding| placed(finding.clone(), &invocation.program, &invocation.kernel.name, number);
        let mut records = Vec::from_iter(self.reports.change_of_machine(raw::machine(device), report));
        let mut checked = &report.findings[..];
        match (last_launch(device, number), error) {
            (Some(launch), _) => {
                records.push(Record::Launch(launch));
                // What ended a launch is the last of its findings.
                records.extend(error.and_then(|_| checked.split_off_last()).map(place).map(Record::Fault));
            }
            (None, Some(error)) => {
                let kind = if *error.kind() == ErrorKind::OutOfMemory { Kind::OutOfMemory } else { Kind::Refused };
                records.push(Record::Fault(place(&Finding::new(kind, error.to_string()))));
            }
            (None, None) => unreachable!("a launch that ended well is in the report"),
        }
        records.extend(checked.iter().map(place).map(Record::Checked));
        if !report.notes.is_empty() {
            let word = |note: &Finding| if note.kind == Kind::SameValueRace { place(note) } else { note.clone() };
            records.push(self.reports.notes(&invocation.kernel.name, number, &report.notes, word));
        }
        records
    }
}

/// The device's own number counts only this process's launches.
fn last_launch(device: &Device, number: usize) -> Option<LaunchReport> {
    let mut launch = device.report().launches.last()?.clone();
    launch.number = number;
    Some(launch)
}

/// What the program itself has printed so far comes first.
fn print(bytes: &[u8]) {
    if !bytes.is_empty() {
        // SAFETY: the C library keeps its standard output valid, and locks it.
        unsafe { libc::fflush(stdout) };
        let mut output = std::io::stdout().lock();
        // A kernel has no more way to learn of a closed output than it has on a real device.
        let _ = output.write_all(bytes).and_then(|()| output.flush());
    }
}
