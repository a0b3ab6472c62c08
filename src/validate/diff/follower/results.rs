//! Compares the register that an instruction writes.

use super::super::divergence::Difference;
use super::super::origins::Origin;
use super::super::shadow::{Route, Space};
use super::super::stage::Stage;
use super::{Comparison, Follower, lanes_where, register_name};
use crate::exec::{Executed, Lanes, lanes_in};
use crate::isa::Operand;
use crate::launch::Element;
use crate::validate::log::Fact;

impl Follower {
    pub(super) fn compare_result(
        &mut self,
        comparison: &mut Comparison,
        route: Route,
        stage: &mut Stage,
    ) -> Result<(), Difference> {
        let Comparison { executed, evidence, unpredictable, .. } = comparison;
        let (pc, destination) = (executed.pc, executed.instruction.destination);
        let (lanes, unpredictable) = match destination {
            Operand::Vector(_) => (executed.lanes, *unpredictable),
            _ => (1, u32::from(*unpredictable != 0)),
        };
        let write = evidence.facts.iter().find(|(_, fact)| matches!(fact, Fact::Write { .. }));
        let Some(&(line, Fact::Write { register, mask, ref values, .. })) = write else {
            if !stage.is_rtl() && lanes != 0 && !matches!(destination, Operand::None | Operand::Scalar(0)) {
                return Err(Difference::new(
                    evidence.line,
                    format!("the log does not write {}", register_name(destination)),
                ));
            }
            // The log was cut short before the result.
            let origin = Origin::Computed { pc, line: evidence.line };
            let origin_of = |lane: usize| if unpredictable >> lane & 1 == 1 { Origin::Unknown } else { origin };
            lanes_in(lanes).for_each(|lane| self.origins.set(destination, lane, origin_of(lane)));
            return Ok(());
        };
        if register != destination {
            let what =
                format!("the log writes {}, and we write {}", register_name(register), register_name(destination));
            return Err(Difference::new(line, what));
        }
        // Spike shows the warp's mask, whatever v0 switches off.
        let our_mask = if stage.is_rtl() || !matches!(register, Operand::Vector(_)) { lanes } else { executed.mask };
        if mask != our_mask {
            return Err(Difference::of_masks(line, "the mask", our_mask, mask));
        }

        let differing = lanes_where(lanes & !unpredictable, |lane| executed.result[lane] != values[lane]);
        let close = lanes_where(differing, |lane| is_close(executed, lane, values[lane], stage.ulps));
        let raced = raced_lanes(executed, differing, route, stage);
        let wrong = differing & !close & !raced;
        if wrong != 0 {
            return Err(wrong_result(line, wrong, executed, values));
        }
        stage.report.within_tolerance += u64::from(close != 0);
        comparison.took_from_log |= unpredictable | raced != 0;
        for lane in lanes_in(lanes) {
            let is_taken = (unpredictable | differing) >> lane & 1 == 1;
            self.warp.write(destination, lane, values[lane]);
            self.origins.set(
                destination,
                lane,
                if is_taken { Origin::FromLog { pc, line } } else { Origin::Computed { pc, line } },
            );
        }
        Ok(())
    }
}

/// No tolerance brings a NaN or an infinity close to a number.
fn is_close(executed: &Executed, lane: usize, theirs: u32, ulps: u64) -> bool {
    let ours = executed.result[lane];
    let [a, b] = [ours, theirs].map(f32::from_bits);
    let near = a.is_finite() && b.is_finite() && Element::F32.ulps_between(ours.into(), theirs.into()) <= ulps;
    ulps > 0 && executed.instruction.meaning().gives_floats() && (near || a.is_nan() && b.is_nan())
}

/// Those of `lanes` that load what another group writes.
fn raced_lanes(executed: &Executed, lanes: u32, route: Route, stage: &mut Stage) -> u32 {
    let Some(width) = executed.width() else { return 0 };
    lanes_where(lanes, |lane| {
        let address = executed.addresses[lane];
        stage.memory_is_doubtful
            || route.space_of(address) == Space::Global && stage.races.cover(address, width, stage.launch_index)
    })
}

fn wrong_result(line: u64, wrong: u32, executed: &Executed, theirs: &Lanes) -> Difference {
    let name = register_name(executed.instruction.destination);
    let difference = Difference::in_lanes(line, &name, wrong, executed, &executed.result, theirs);
    let address = executed.width().map(|_| executed.addresses[wrong.trailing_zeros() as usize]);
    Difference { are_floats: executed.instruction.meaning().gives_floats(), address, ..difference }
}
