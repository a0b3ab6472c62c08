//! What all the warps of a comparison share: the launch that the log has reached, memory, and the counts.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use ventus_base::Error;
use ventus_device::Options;
use ventus_device::raw::Config;
use ventus_exec::{Counts, LOCAL_WINDOW, Launch, Progress};
use ventus_isa::Instruction;
use ventus_job::{Job, Step};
use ventus_machine::{Revision, RtlFault};
use ventus_program::{Dump, Program};
use ventus_report::{LogFormat, LogReport, Mode};

use super::barriers::Barriers;
use super::races::Races;
use super::shadow::{Shadow, Space};
use crate::chain::data_buffers;

pub struct Replay<'a> {
    pub launch: &'a Launch,
    /// The launch's place in the job, counted from 0.
    pub launch_index: u64,
    /// Whether every launch has ended.
    pub is_over: bool,
    pub warps_started: u64,
    warps_ended: u64,
    /// The warps that have shown who they are, by group index and number.
    pub named: HashSet<(u32, u32)>,
    pub barriers: Barriers,
    pub memory: Shadow,
    pub races: Races,
    /// Some stores were passed over after a mismatch, so loads prove nothing any more.
    pub memory_is_doubtful: bool,
    /// The stores that met a fault of the RTL, by pc.
    pub suspect_stores: HashMap<u32, RtlFault>,
    /// The highest offset in private memory that a warp has used.
    pub private_reach: u32,
    /// Whether any warp has left the default rounding mode.
    pub modes_vary: bool,
    pub ulps: u64,
    pub revision: Revision,
    pub report: LogReport,
    job: &'a Job,
    later: Vec<&'a Dump>,
    /// Each log, with the number of lines before it.
    logs: Vec<(PathBuf, u64)>,
    /// How many warps have ended in each local memory that is in use.
    ended_in: HashMap<Space, u32>,
}

impl<'a> Replay<'a> {
    pub fn new(
        job: &'a Job,
        options: &Options,
        dumps: &'a [(Dump, u32)],
        ulps: u64,
        skipped_launches: u64,
    ) -> Result<Self, Error> {
        let launches = dumps.iter().flat_map(|(dump, repeats)| std::iter::repeat_n(dump, *repeats as usize));
        let quiet = Config::of(options).without_log();
        let mut replay = Self {
            launch: &dumps[0].0.launch,
            launch_index: 0,
            is_over: false,
            warps_started: 0,
            warps_ended: 0,
            named: HashSet::new(),
            barriers: Barriers::default(),
            memory: Shadow::default(),
            races: Races::new(first_launches(job, u64::MAX), quiet.clone()),
            memory_is_doubtful: false,
            suspect_stores: HashMap::new(),
            private_reach: 0,
            modes_vary: false,
            ulps,
            revision: job.configure(options)?.0.revision(),
            report: LogReport::default(),
            job,
            later: launches.rev().collect(),
            logs: Vec::new(),
            ended_in: HashMap::new(),
        };
        if skipped_launches > 0 {
            for _ in 0..skipped_launches {
                replay.load_next();
            }
            let outcome = first_launches(job, skipped_launches).run(&quiet.mode(Mode::Functional))?;
            for (buffer, bytes) in data_buffers(dumps, &outcome)? {
                replay.memory.fill(buffer.base, &bytes);
            }
        }
        replay.load_next();
        replay.launch_index = skipped_launches;
        Ok(replay)
    }

    fn load_next(&mut self) {
        let Some(dump) = self.later.pop() else {
            self.is_over = true;
            return;
        };
        self.launch = &dump.launch;
        self.launch_index += 1;
        (self.warps_started, self.warps_ended, self.barriers) = (0, 0, Barriers::default());
        self.private_reach = 0;
        self.named.clear();
        self.ended_in.clear();
        self.suspect_stores.clear();
        self.memory.keep_only_global();
        for buffer in &dump.buffers {
            if !LOCAL_WINDOW.contains(&buffer.base) {
                self.memory.fill(buffer.base, dump.bytes(buffer));
            }
        }
    }

    pub fn warps(&self) -> u64 {
        warps_of(self.launch)
    }

    /// Counts the warps that have yet to start, with those of later launches.
    pub fn warps_not_started(&self) -> u64 {
        self.warps() - self.warps_started + self.later.iter().map(|dump| warps_of(&dump.launch)).sum::<u64>()
    }

    /// Frees the warp's memories, and moves on to the next launch after the last warp of this one.
    pub fn end_warp(&mut self, [local, private]: [Space; 2]) {
        self.memory.forget(private);
        let ended = self.ended_in.entry(local).or_default();
        *ended += 1;
        if *ended == self.launch.warps_per_group {
            self.ended_in.remove(&local);
            self.memory.forget(local);
        }
        self.warps_ended += 1;
        if self.warps_ended == self.warps() {
            self.load_next();
        }
    }

    pub fn is_rtl(&self) -> bool {
        self.report.format == Some(LogFormat::Rtl)
    }

    /// Decodes the instruction at `pc`, with any prefix that stands before it. If `word` is given, it takes the place
    /// of what memory holds.
    pub fn decode(&self, pc: u32, word: Option<u32>) -> Option<Instruction> {
        let before = self.memory.code_word(pc.wrapping_sub(4)).and_then(Instruction::decode);
        let prefix = before.and_then(|before| before.as_prefix()).unwrap_or_default();
        Some(Instruction::decode(word.or_else(|| self.memory.code_word(pc))?)?.with_prefix(prefix))
    }

    /// The program whose symbols apply.
    pub fn program(&self) -> Option<&'a Program> {
        let mut launches =
            self.job.steps.iter().flat_map(|(step, repeats)| std::iter::repeat_n(step, *repeats as usize));
        match launches.nth(self.launch_index as usize)? {
            Step::Call(call) => Some(&call.program),
            Step::Dump(_) => self.job.dump_program.as_deref(),
        }
    }

    /// Lines are numbered through all the logs. Returns how many came before this one.
    pub fn begin_log(&mut self, path: &Path) -> u64 {
        self.logs.push((path.to_owned(), self.report.lines));
        self.report.lines
    }

    /// A line's log, and its number there.
    pub fn locate(&self, line: u64) -> (&Path, u64) {
        let log = self.logs.iter().rfind(|(_, before)| *before < line).or(self.logs.first());
        log.map_or((Path::new(""), line), |(path, before)| (path, line - before))
    }

    pub fn progress(&self) -> Progress<'a> {
        let groups_finished = (self.warps_ended / u64::from(self.launch.warps_per_group)) as u32;
        let counts = Counts { groups_finished, warp_instructions: self.report.instructions, ..Counts::default() };
        counts.progress_of(self.launch)
    }
}

fn warps_of(launch: &Launch) -> u64 {
    u64::from(launch.group_count()) * u64::from(launch.warps_per_group)
}

/// A job's first launches, with nothing to check or save.
fn first_launches(job: &Job, mut count: u64) -> Job {
    let mut job = Job { expectations: Vec::new(), outputs: Vec::new(), ..job.clone() };
    job.steps.retain_mut(|(_, repeats)| {
        *repeats = count.min((*repeats).into()) as u32;
        count -= u64::from(*repeats);
        *repeats > 0
    });
    job
}
