//! Every lane of every warp of a group must come to the same barrier.

use ventus_exec::{first_lanes, lanes_in};
use ventus_isa::Meaning;
use ventus_report::{Kind, lanes};

use crate::checker::Checker;
use crate::diagnostics::{At, Explanation};

const REMEDY: &str =
    "all work-items of a group must reach each barrier: move it out of the condition, and return only after the last";

impl Checker {
    /// Checks a warp that has reached a barrier or its end.
    pub(super) fn check_barrier(&mut self, at: &At) {
        // In a partial group, the start-up code sets aside the lanes and warps that have no work-item.
        let place = &at.warp.place;
        let items_in_group: u32 = self.diagnostics.names.size_of(place.group).iter().product();
        let items = items_in_group.saturating_sub(place.first_item()).min(place.lanes);
        let group = &mut self.groups[at.id.group.0 as usize];
        let (state, meeting) = (&group.warps[at.id.index as usize], &mut group.rendezvous);
        let mut report = |at: &At, lane, cause: String, other: Option<u32>| {
            self.diagnostics.report(Kind::DivergentBarrier, at, lane, &state.calls, |names| {
                let explanation = Explanation::new(cause, REMEDY);
                match other {
                    Some(pc) => explanation.with_other(pc, format!("that barrier is at {}", names.place(pc))),
                    None => explanation,
                }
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
            } else if let Some((warp, pc, _)) = meeting.first
                && pc != at.pc
            {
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
            meeting.first = None;
            meeting.waiting = 0;
            group.clock.barrier = self.clock.tick();
            let acquired = group.warps.iter().map(|warp| warp.clock.acquired).max().unwrap_or(0);
            for warp in &mut group.warps {
                warp.clock.acquired = acquired;
            }
        }
    }
}
