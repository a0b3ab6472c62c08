//! Finds the first place where a log departs from us.
//!
//! The log leads: each warp is stepped when its lines arrive, so memory is accessed in the log's order. A value that we
//! cannot predict is taken from the log, and all that follows from it is checked again.

mod barriers;
mod completion;
mod divergence;
mod follower;
mod identity;
mod in_order;
mod known;
mod origins;
mod races;
mod reorder;
mod shadow;
mod stage;

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use ventus_base::Error;
use ventus_base::output::Plan;
use ventus_device::Options;
use ventus_exec::Progress;
use ventus_job::Job;
use ventus_log::{Body, LogReader, Next};
use ventus_report::{Finding, Kind, LogFormat, Report};

use crate::chain::chain_of;
use divergence::Divergence;
use in_order::InOrder;
use reorder::Reorder;
use stage::Stage;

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
        let mut stage = Stage::new(self, job, options, &dumps)?;
        let mut comparison = Comparison::default();
        let mut ending = Ending::Whole;
        for path in &self.logs {
            ending = self.follow(path, &mut comparison, &mut stage, &mut monitor)?;
            if !matches!(ending, Ending::Whole) {
                break;
            }
        }
        let found = match ending {
            Ending::Interrupted => {
                report.findings.push(Finding::new(Kind::Interrupted, "the comparison was interrupted".to_owned()));
                return Ok(());
            }
            Ending::Departed(divergence) => Some(divergence),
            Ending::Whole => self.conclude(comparison, &mut stage),
        };
        report.findings.splice(0..0, found.map(|divergence| divergence.into_finding(&stage)));
        report.log = Some(stage.report);
        Ok(())
    }

    /// Compares the lines of one file.
    fn follow(
        &self,
        path: &Path,
        comparison: &mut Comparison,
        stage: &mut Stage,
        monitor: &mut impl FnMut(Progress) -> ControlFlow<()>,
    ) -> Result<Ending, Error> {
        let mut reader = LogReader::open(path);
        let lines_before = stage.begin_log(path);
        let mut has_instruction = false;
        loop {
            let next = reader.next_line()?;
            stage.report.lines = lines_before + reader.lines_read();
            // A log may have ended only because the same Ctrl-C ended its simulator.
            let polls =
                matches!(next, Next::Pause | Next::End) || stage.report.lines.is_multiple_of(LINES_BETWEEN_POLLS);
            if polls && monitor(stage.progress()).is_break() {
                return Ok(Ending::Interrupted);
            }
            let mut line = match next {
                Next::Instruction(line) => line,
                Next::Noise | Next::Pause => continue,
                Next::End => break,
            };
            has_instruction = true;
            let format = if matches!(line.body, Body::Rtl { .. }) { LogFormat::Rtl } else { LogFormat::Spike };
            if *stage.report.format.get_or_insert(format) != format {
                let why = "the log has lines of both Spike and the RTL; compare one at a time";
                return Err(Error::at_line(path, line.number as usize, why));
            }
            line.number += lines_before;
            let taken = match format {
                LogFormat::Rtl => comparison.rtl.take(line, stage),
                _ => comparison.spike.take(line, stage),
            };
            if let Err(divergence) = taken {
                return Ok(Ending::Departed(divergence));
            }
        }
        if self.partial && self.logs.len() > 1 && !has_instruction {
            return Err(Error::in_file(path, "has no line about an instruction"));
        }
        Ok(Ending::Whole)
    }

    /// What is wrong once every line has been read, if anything.
    fn conclude(&self, mut comparison: Comparison, stage: &mut Stage) -> Option<Divergence> {
        let stuck = match stage.report.format {
            Some(LogFormat::Rtl) => match comparison.rtl.finish(stage) {
                Ok(stuck) => stuck,
                Err(divergence) => return Some(divergence),
            },
            _ => comparison.spike.finish(stage),
        };
        let early_end = Divergence::early_end(stuck, stage);
        if !self.partial || stage.report.instructions == 0 {
            return early_end;
        }
        // Lines that could not be compared show that the log goes on past the place where it seems to end.
        if comparison.rtl.has_lines_left() { early_end } else { None }
    }
}

/// A follower for each format, of which the log's first instruction chooses one.
#[derive(Default)]
struct Comparison {
    spike: InOrder,
    rtl: Reorder,
}

/// How the reading of a file ended.
enum Ending {
    Whole,
    Departed(Divergence),
    Interrupted,
}
