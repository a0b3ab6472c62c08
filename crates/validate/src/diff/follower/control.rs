//! Compares where a warp goes, and with which lanes.

use ventus_exec::Flow;
use ventus_isa::{Condition, Meaning, Prefix, csr};
use ventus_log::Fact;

use super::state::{Follower, Retiring};
use crate::diff::mismatch::Difference;
use crate::diff::replay::Replay;

impl Follower {
    /// Lanes that branch on an unknown value go where the log says.
    pub(super) fn compare_vector_branch(
        &mut self,
        condition: Condition,
        retiring: &mut Retiring,
    ) -> Result<(), Difference> {
        let Retiring { executed, evidence, unpredictable, .. } = retiring;
        let (target, next) = (executed.pc.wrapping_add(executed.sources[2][0]), executed.pc.wrapping_add(4));
        let logged = evidence.facts.iter().find_map(|(_, fact)| match *fact {
            Fact::Branch { fallen, .. } => Some(!fallen),
            Fact::Simt { mask, next_pc, .. } => Some(if next_pc == target { mask } else { !mask }),
            _ => None,
        });
        let ours = self.warp.lanes_where(condition, &executed.instruction);
        let taken = ours & !*unpredictable | logged.unwrap_or(ours) & *unpredictable;
        let jumps = self.warp.branch(taken, target, next);
        self.warp.prefix = Prefix::default();
        executed.flow = if jumps { Flow::Jump } else { Flow::Next };
        retiring.took_from_log |= *unpredictable != 0;
        for (line, fact) in &evidence.facts {
            if let Fact::Branch { fallen, .. } = *fact {
                same_mask(*line, "the mask of the lanes that fall through", executed.mask & !taken, fallen)?;
            }
            self.compare_flow(*line, fact, executed.flow, true)?;
        }
        Ok(())
    }

    pub(super) fn compare_control(&mut self, retiring: &mut Retiring, replay: &Replay) -> Result<(), Difference> {
        let Retiring { executed, evidence, .. } = retiring;
        let instruction = &executed.instruction;
        if matches!(instruction.meaning(), Meaning::Branch(_) | Meaning::Jump)
            && self.origins.unknown(&instruction.sources, 1) != 0
        {
            retiring.took_from_log = true;
            self.pc_is_open = !replay.is_rtl();
            if let Some((_, Fact::Jump(target))) = evidence.facts.iter().find(|(_, fact)| matches!(fact, Fact::Jump(_)))
            {
                self.warp.pc = target.unwrap_or(executed.pc.wrapping_add(4));
            }
            return Ok(());
        }
        let sets_pc = instruction.meaning() == Meaning::Join && executed.flow == Flow::Jump;
        evidence.facts.iter().try_for_each(|(line, fact)| self.compare_flow(*line, fact, executed.flow, sets_pc))
    }

    /// `sets_pc` is whether the SIMT stack chose the next pc.
    fn compare_flow(&self, line: u64, fact: &Fact, flow: Flow, sets_pc: bool) -> Result<(), Difference> {
        let same = |what: &str, ours: u32, theirs: u32| {
            if ours == theirs {
                return Ok(());
            }
            Err(Difference::new(line, format!("{what} differs")).values(ours, theirs))
        };
        let same_way = |jumps: bool| match (flow == Flow::Jump, jumps) {
            (true, false) => {
                Err(Difference::new(line, format!("the log goes straight on, but we jump to {:#010x}", self.pc())))
            }
            (false, true) => Err(Difference::new(line, "the log jumps, but we go straight on")),
            _ => Ok(()),
        };
        let same_lanes = |mask| same_mask(line, "the mask after it", self.warp.mask(), mask);
        match *fact {
            Fact::Jump(None) | Fact::Join(None) => same_way(false),
            Fact::Jump(Some(target)) => same_way(true).and(same("the next pc", self.pc(), target)),
            Fact::Join(Some((mask, pc))) => {
                same_way(true).and(same_lanes(mask)).and(same("the next pc", self.pc(), pc))
            }
            Fact::Branch { mask, next_pc, jumps, .. } => {
                same_lanes(mask).and(same_way(jumps)).and(same("the next pc", self.pc(), next_pc))
            }
            Fact::Simt { mask, next_pc, depth } => {
                // A scalar instruction can show the mask before it is known whether surplus lanes run.
                same_lanes(if self.mask_is_settled { mask } else { self.warp.mask() })?;
                same("the next pc", self.pc(), if sets_pc { next_pc } else { self.pc() })?;
                same("the depth of the SIMT stack", self.warp.stack_depth() as u32, depth)
            }
            Fact::Reconvergence(pc) => {
                same("the reconvergence pc", self.warp.read_csr(csr::RECONVERGENCE).unwrap_or(0), pc)
            }
            _ => Ok(()),
        }
    }
}

fn same_mask(line: u64, what: &str, ours: u32, theirs: u32) -> Result<(), Difference> {
    if ours == theirs { Ok(()) } else { Err(Difference::of_masks(line, what, ours, theirs)) }
}
