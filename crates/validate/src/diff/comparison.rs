//! Reads the logs line by line, and hands each line to the follower for its format.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use ventus_base::Error;
use ventus_base::output::Plan;
use ventus_device::Options;
use ventus_exec::Progress;
use ventus_job::Job;
use ventus_log::{Body, LogReader, Next};
use ventus_report::{Finding, Kind, LogFormat, Report};

use super::in_order::InOrder;
use super::mismatch::Mismatch;
use super::reorder::Reorder;
use super::replay::Replay;
use crate::chain::chain_of;

const LINES_BETWEEN_POLLS: u64 = 1 << 12;

/// A comparison with some logs, which are read as if they were one.
#[derive(Debug, Clone, Default)]
pub struct Diff {
    pub logs: Vec<PathBuf>,
    /// How many floats away from ours a result may be.
    pub ulps: u64,
    /// Whether the log may end early. Each of its files must still have an instruction to compare.
    pub partial: bool,
    /// The launches that ran before the log begins.
    pub skipped_launches: u64,
}

impl Diff {
    pub fn add_logs_to(&self, plan: &mut Plan) {
        for log in &self.logs {
            plan.read(if log.as_os_str() == "-" { Path::new("/dev/stdin") } else { log });
        }
    }

    /// Refuses, before a long run, what could not be compared after it.
    pub fn check(&self, job: &Job) -> Result<(), Error> {
        let launches: u64 = job.steps.iter().map(|(_, repeats)| u64::from(*repeats)).sum();
        if self.skipped_launches >= launches {
            let skipped = self.skipped_launches;
            return Err(Error::new(format!("{skipped} launches cannot be skipped, since the job has {launches}")));
        }
        // A pipe can be opened only once.
        self.logs.iter().filter(|path| path.as_os_str() != "-").try_for_each(|path| match path.metadata() {
            Ok(metadata) if metadata.is_dir() => Err(Error::in_file(path, "is a folder")),
            Ok(_) => Ok(()),
            Err(cause) => Err(Error::in_file(path, cause)),
        })
    }

    /// Adds what it finds to the `report` of a run of `job`.
    pub fn compare(
        &self,
        job: &Job,
        options: &Options,
        report: &mut Report,
        mut monitor: impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<(), Error> {
        let dumps = chain_of(job, options)?;
        let mut replay = Replay::new(job, options, &dumps, self.ulps, self.skipped_launches)?;
        let mut followers = Followers::default();
        let mut ending = Ending::Whole;
        for path in &self.logs {
            ending = self.follow(path, &mut followers, &mut replay, &mut monitor)?;
            if !matches!(ending, Ending::Whole) {
                break;
            }
        }
        let found = match ending {
            Ending::Interrupted => {
                report.findings.push(Finding::new(Kind::Interrupted, "the comparison was interrupted".to_owned()));
                return Ok(());
            }
            Ending::Departed(mismatch) => Some(mismatch),
            Ending::Whole => self.conclude(followers, &mut replay),
        };
        report.findings.splice(0..0, found.map(|mismatch| mismatch.into_finding(&replay)));
        report.log = Some(replay.report);
        Ok(())
    }

    /// Compares the lines of one file.
    fn follow(
        &self,
        path: &Path,
        followers: &mut Followers,
        replay: &mut Replay,
        monitor: &mut impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Ending, Error> {
        let mut reader = LogReader::open(path);
        let lines_before = replay.begin_log(path);
        let mut has_instruction = false;
        loop {
            let next = reader.next_line()?;
            replay.report.lines = lines_before + reader.lines_read();
            // A log may have ended only because the same Ctrl-C ended its simulator.
            let polls =
                matches!(next, Next::Pause | Next::End) || replay.report.lines.is_multiple_of(LINES_BETWEEN_POLLS);
            if polls && monitor(replay.progress()).is_break() {
                return Ok(Ending::Interrupted);
            }
            let mut line = match next {
                Next::Instruction(line) => line,
                Next::Noise | Next::Pause => continue,
                Next::End => break,
            };
            has_instruction = true;
            let format = if matches!(line.body, Body::Rtl { .. }) { LogFormat::Rtl } else { LogFormat::Spike };
            if *replay.report.format.get_or_insert(format) != format {
                let why = "the log has lines of both Spike and the RTL; compare one at a time";
                return Err(Error::at_line(path, line.number as usize, why));
            }
            line.number += lines_before;
            let taken = match format {
                LogFormat::Rtl => followers.rtl.take(line, replay),
                _ => followers.spike.take(line, replay),
            };
            if let Err(mismatch) = taken {
                return Ok(Ending::Departed(mismatch));
            }
        }
        if self.partial && self.logs.len() > 1 && !has_instruction {
            return Err(Error::in_file(path, "has no line about an instruction"));
        }
        Ok(Ending::Whole)
    }

    /// What is wrong once every line has been read, if anything.
    fn conclude(&self, mut followers: Followers, replay: &mut Replay) -> Option<Mismatch> {
        let stuck = match replay.report.format {
            Some(LogFormat::Rtl) => match followers.rtl.finish(replay) {
                Ok(stuck) => stuck,
                Err(mismatch) => return Some(mismatch),
            },
            _ => followers.spike.finish(replay),
        };
        let early_end = Mismatch::early_end(stuck, replay);
        if !self.partial || replay.report.instructions == 0 {
            return early_end;
        }
        // Lines that could not be compared show that the log goes on past the place where it seems to end.
        if followers.rtl.has_lines_left() { early_end } else { None }
    }
}

/// A follower for each format, of which the log's first instruction chooses one.
#[derive(Default)]
struct Followers {
    spike: InOrder,
    rtl: Reorder,
}

/// How the reading of a file ended.
enum Ending {
    Whole,
    Departed(Mismatch),
    Interrupted,
}
