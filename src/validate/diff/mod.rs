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
use std::path::PathBuf;

use divergence::Divergence;
use in_order::InOrder;
use reorder::Reorder;
use stage::Stage;

use super::chain::chain_of;
use super::log::{Body, LogReader};
use crate::exec::Progress;
use crate::report::{Finding, Kind};
use crate::{Error, Job, LogFormat, Options, Report, files};

const LINES_BETWEEN_POLLS: u64 = 1 << 12;

/// A comparison with some logs, which are read as if they were one.
#[derive(Debug, Clone, Default)]
pub struct Diff {
    pub logs: Vec<PathBuf>,
    /// How many floats away from ours a result may be.
    pub ulps: u64,
    /// Whether the log may end early.
    pub partial: bool,
    /// The launches that ran before the log begins.
    pub skipped_launches: u64,
}

impl Diff {
    /// Refuses, before a long run, what could not be compared after it.
    pub fn check(&self, job: &Job, options: &Options) -> Result<(), Error> {
        if let Some((ours, _)) = &options.log
            && self.logs.iter().any(|log| files::is_same(log, ours))
        {
            return Err(Error::in_file(ours, "is a log to compare, and our own would overwrite it"));
        }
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
        let options = &options.suited_to(job.use_of_2026())?;
        let dumps = chain_of(job, options)?;
        let mut stage = Stage::new(self, job, options, &dumps)?;
        let (mut spike, mut rtl) = (InOrder::default(), Reorder::default());
        let mut found = None;
        'logs: for path in &self.logs {
            let mut reader = LogReader::open(path)?;
            let lines_before = stage.begin_log(path);
            while let Some(line) = reader.next_line()? {
                stage.report.lines = lines_before + reader.lines_read();
                if stage.report.lines.is_multiple_of(LINES_BETWEEN_POLLS) && monitor(stage.progress()).is_break() {
                    report.findings.push(Finding::new(Kind::Interrupted, "the comparison was interrupted".to_owned()));
                    return Ok(());
                }
                let Some(mut line) = line else { continue };
                let format = if matches!(line.body, Body::Rtl { .. }) { LogFormat::Rtl } else { LogFormat::Spike };
                if *stage.report.format.get_or_insert(format) != format {
                    let why = "the log has lines of both Spike and the RTL; compare one at a time";
                    return Err(Error::at_line(path, line.number as usize, why));
                }
                line.number += lines_before;
                found = match format {
                    LogFormat::Spike => spike.take(line, &mut stage).err(),
                    LogFormat::Rtl => rtl.take(line, &mut stage).err(),
                };
                if found.is_some() {
                    break 'logs;
                }
            }
        }
        let found = found.or_else(|| {
            let unfinished = match stage.report.format {
                Some(LogFormat::Rtl) => rtl.finish(&mut stage),
                _ => Ok(spike.finish(&stage)),
            };
            unfinished.map_or_else(Some, |stuck| Divergence::early_end(stuck, &mut stage).filter(|_| !self.partial))
        });
        report.findings.splice(0..0, found.map(|divergence| divergence.into_finding(&stage)));
        report.log = Some(stage.report);
        Ok(())
    }
}
