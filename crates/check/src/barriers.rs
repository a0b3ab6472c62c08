//! Every lane of every warp of a group must come to the same barrier.

use ventus_exec::{first_lanes, lanes_in};
use ventus_isa::{Instruction, Meaning};
use ventus_report::{Kind, lanes};

use crate::Checker;
use crate::diagnostics::{At, Story};

const REMEDY: &str =
    "all work-items of a group must reach each barrier: move it out of the condition, and return only after the last";

#[derive(Default)]
pub struct Rendezvous {
    /// The first to wait: its warp, pc and instruction.
    first: Option<(u32, u32, Instruction)>,
    waiting: u32,
    ended: Vec<u32>,
    /// The warps of a partial group that had no work-item, and have ended.
    idle: u32,
}

impl Checker {
    /// At a barrier, or at the warp's end.
    pub(super) fn meet(&mut self, at: &At) {
        // In a partial group, the start-up code sets aside the lanes and warps that have no work-item.
        let place = &at.warp.place;
        let items_in_group: u32 = self.diagnostics.words.size_of(place.group).iter().product();
        let items = items_in_group.saturating_sub(place.first_item()).min(place.lanes);
        let group = &mut self.groups[at.id.group.0 as usize];
        let (state, meeting) = (&group.warps[at.id.index as usize], &mut group.rendezvous);
        let mut report = |at: &At, lane, cause: String, other: Option<u32>| {
            self.diagnostics.report(Kind::DivergentBarrier, at, lane, &state.calls, |words| {
                let story = Story::new(cause, REMEDY);
                other
                    .into_iter()
                    .fold(story, |story, pc| story.with_other(pc, format!("that barrier is at {}", words.place(pc))))
            });
        };
        let absent = state.lanes & first_lanes(items) & !at.warp.mask();
        if at.instruction.meaning() == Meaning::End && items == 0 {
            meeting.idle += 1;
        } else if at.instruction.meaning() == Meaning::End {
            if let Some((warp, pc, instruction)) = &meeting.first {
                let cause =
                    format!("warp {warp} waits at this barrier, but warp {} ends without reaching it", at.id.index);
                report(&At { pc: *pc, instruction, ..*at }, at.first_lane(), cause, None);
            }
            meeting.ended.push(at.id.index);
        } else {
            if let Some(lane) = lanes_in(absent).next() {
                report(
                    at,
                    lane,
                    format!("the warp reaches this barrier while diverged, without {}", lanes(absent)),
                    None,
                );
            } else if let Some(warp) = meeting.ended.first() {
                report(
                    at,
                    at.first_lane(),
                    format!("this barrier is reached after warp {warp} of the group has ended"),
                    None,
                );
            } else if let Some((warp, pc, _)) = meeting.first.filter(|first| first.1 != at.pc) {
                report(
                    at,
                    at.first_lane(),
                    format!("only some warps reach this barrier: warp {warp} waits at another"),
                    Some(pc),
                );
            }
            meeting.first.get_or_insert((at.id.index, at.pc, *at.instruction));
            meeting.waiting += 1;
        }
        let accounted_for = meeting.waiting + meeting.idle + meeting.ended.len() as u32;
        if meeting.waiting > 0 && accounted_for == self.launch.warps_per_group {
            (meeting.first, meeting.waiting, group.clock.barrier) = (None, 0, self.clock.tick());
            let acquired = group.warps.iter().map(|warp| warp.clock.acquired).max().unwrap_or(0);
            group.warps.iter_mut().for_each(|warp| warp.clock.acquired = acquired);
        }
    }
}
