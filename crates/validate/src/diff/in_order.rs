//! Follows a log of Spike's: one group after another, and each warp's lines in program order.

use ventus_isa::Meaning;
use ventus_log::{Body, Line};

use super::evidence::Evidence;
use super::follower::Follower;
use super::identity::Identity;
use super::mismatch::{Difference, Mismatch, Unfinished};
use super::replay::Replay;

const BOOT_ROM: std::ops::Range<u32> = 0x1000..0x1020;

#[derive(Default)]
pub struct InOrder {
    cores: Vec<Core>,
    /// The warps of the group that have yet to end.
    live: usize,
}

struct Core {
    follower: Follower,
    /// The fetch line that awaits its commit line.
    fetch: Option<u64>,
    /// Whether the warp has gone on into the code that stops Spike.
    is_past_end: bool,
    /// The first line since the last fetch line that repeated the one before it. A `join` can rightly do so.
    doubled: Option<u64>,
}

impl InOrder {
    pub fn take(&mut self, line: Line, replay: &mut Replay) -> Result<(), Mismatch> {
        let Line { number, pc, word, body, repeats } = line;
        let (Body::Fetch { core } | Body::Commit { core, .. } | Body::Exception { core, .. }) = body else {
            return Ok(());
        };
        let boots = BOOT_ROM.contains(&pc) && !BOOT_ROM.contains(&replay.launch.start_pc);
        if self.live == 0 && (self.cores.is_empty() && !boots || pc == replay.launch.start_pc) {
            self.start_group(number, replay)?;
        }
        let group_is_over = self.live == 0;
        let Some(Core { follower, fetch, is_past_end, doubled }) = self.cores.get_mut(core as usize) else {
            // Spike may have more cores than the launch has warps, but only those of a group run its code.
            if pc == replay.launch.start_pc
                && let Some(first) = self.cores.first()
            {
                let difference = Difference::new(number, format!("the launch has no warp {core}"));
                return Err(first.follower.at_next(difference, replay));
            }
            return Ok(());
        };
        let previous = follower.previous().map(|previous| (previous.pc, previous.instruction.meaning()));
        let is_commit = matches!(body, Body::Commit { .. });
        let commits_again = is_commit && previous.is_some_and(|(last_pc, _)| last_pc == pc);
        *doubled = if commits_again { doubled.or(repeats.then_some(number)) } else { None };
        if let Some((last_pc, meaning)) = previous
            && last_pc == pc
            && fetch.is_none()
            && !*is_past_end
        {
            // A warp that waits at a barrier commits it again and again.
            if meaning == Meaning::Barrier {
                return Ok(());
            }
            if is_commit && follower.pc() != pc {
                let difference =
                    Difference::new(doubled.unwrap_or(number), "the log has this instruction once too often");
                return Err(Mismatch::new(difference, last_pc, follower.identity, Vec::new(), None));
            }
        }
        if follower.has_ended() && (group_is_over || pc != replay.launch.start_pc) || boots && previous.is_none() {
            *is_past_end = follower.has_ended();
            return Ok(());
        }
        if follower.has_ended() {
            let unfinished = self.cores.iter().find(|core| !core.follower.has_ended()).unwrap_or(&self.cores[0]);
            let difference = Difference::new(
                unfinished.fetch.unwrap_or(number),
                "the log starts another group before this warp has ended",
            );
            return Err(unfinished.follower.at_next(difference, replay));
        }
        if !follower.goes_on_at(pc) {
            let difference = match *fetch {
                Some(fetched) if !is_commit => Difference::new(fetched, "this instruction has no commit line"),
                _ => Difference::new(number, "the pc differs").values(follower.pc(), pc),
            };
            return Err(follower.at_next(difference, replay));
        }
        match body {
            Body::Commit { facts, .. } => {
                *fetch = None;
                let instruction = follower.next_instruction(number, replay)?;
                let facts = facts.into_iter().map(|fact| (number, fact)).collect();
                let evidence = Evidence { line: number, words: vec![(number, word)], facts };
                follower.retire(&instruction, &evidence, replay).map_err(|mut mismatch| {
                    if repeats {
                        mismatch.0.difference = Difference::new(number, "this line repeats the one before");
                    }
                    mismatch
                })?;
                self.live -= usize::from(follower.has_ended());
            }
            Body::Exception { name, .. } => {
                return Err(
                    follower.at_next(Difference::new(number, format!("the log takes the exception {name}")), replay)
                );
            }
            _ => *fetch = Some(number),
        }
        Ok(())
    }

    fn start_group(&mut self, line: u64, replay: &mut Replay) -> Result<(), Mismatch> {
        let (launch, warps) = (replay.launch, replay.launch.warps_per_group);
        if replay.is_over {
            let difference = Difference::new(line, "the log starts another group after our last has ended");
            let identity = Identity::known(launch, 0, launch.group_count() - 1, 0);
            return Err(Mismatch::new(difference, launch.start_pc, identity, Vec::new(), None));
        }
        let group = (replay.warps_started / u64::from(warps)) as u32;
        let start = |warp| {
            let identity = Identity::known(launch, replay.warps_started, group, warp);
            Core { follower: Follower::start(identity, true, replay), fetch: None, is_past_end: false, doubled: None }
        };
        self.cores = (0..warps).map(start).collect();
        self.live = self.cores.len();
        Ok(())
    }

    pub fn finish(&self, replay: &Replay) -> Vec<Unfinished> {
        let unfinished = self.cores.iter().filter(|core| !core.follower.has_ended());
        unfinished
            .map(|core| {
                core.follower.stuck(
                    Difference::new(core.fetch.unwrap_or(replay.report.lines), "the log ends before this instruction"),
                    replay,
                )
            })
            .collect()
    }
}
