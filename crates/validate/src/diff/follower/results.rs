//! Compares the register that an instruction writes.

use ventus_exec::{Executed, Lanes, lanes_in};
use ventus_isa::{Format, Instruction, Meaning, Operand};
use ventus_log::Fact;

use super::state::{Follower, Retiring, lanes_where, register_name};
use crate::diff::evidence::Evidence;
use crate::diff::mismatch::Difference;
use crate::diff::origins::Origin;
use crate::diff::replay::Replay;
use crate::diff::shadow::{Route, Space};

impl Follower {
    pub(super) fn compare_result(
        &mut self,
        retiring: &mut Retiring,
        route: Route,
        replay: &mut Replay,
    ) -> Result<(), Difference> {
        let Retiring { executed, evidence, unpredictable, .. } = retiring;
        for (destination, ours) in executed.results() {
            retiring.took_from_log |=
                self.compare_register(executed, (destination, ours), evidence, *unpredictable, route, replay)?;
        }
        Ok(())
    }

    /// Returns whether it took a value from the log that it could not predict.
    fn compare_register(
        &mut self,
        executed: &Executed,
        (destination, ours): (Operand, &Lanes),
        evidence: &Evidence,
        unpredictable: u32,
        route: Route,
        replay: &mut Replay,
    ) -> Result<bool, Difference> {
        let pc = executed.pc;
        let (lanes, unpredictable) = match destination {
            Operand::Vector(_) => (executed.lanes, unpredictable),
            _ => (1, u32::from(unpredictable != 0)),
        };
        // The registers of a matrix may come in any order.
        let is_another_of_ours =
            |register| register != destination && executed.instruction.destinations().any(|it| it == register);
        let write = evidence
            .facts
            .iter()
            .find(|(_, fact)| matches!(*fact, Fact::Write { register, .. } if !is_another_of_ours(register)));
        let Some(&(line, Fact::Write { register, mask, ref values, .. })) = write else {
            let lacks_one_of_several = (1..evidence.facts.len()).contains(&executed.further_results.len());
            if (!replay.is_rtl() || lacks_one_of_several)
                && lanes != 0
                && !matches!(destination, Operand::None | Operand::Scalar(0))
            {
                return Err(Difference::new(
                    evidence.line,
                    format!("the log does not write {}", register_name(destination)),
                ));
            }
            // The log was cut short before the result.
            let origin = Origin::Computed { pc, line: evidence.line };
            let origin_of = |lane: usize| if unpredictable >> lane & 1 == 1 { Origin::Unknown } else { origin };
            for lane in lanes_in(lanes) {
                self.origins.set(destination, lane, origin_of(lane));
            }
            return Ok(false);
        };
        if register != destination {
            let what =
                format!("the log writes {}, and we write {}", register_name(register), register_name(destination));
            return Err(Difference::new(line, what));
        }
        // Spike shows the warp's mask, whatever v0 switches off.
        let our_mask = if replay.is_rtl() || !matches!(register, Operand::Vector(_)) { lanes } else { executed.mask };
        if mask != our_mask {
            return Err(Difference::of_masks(line, "the mask", our_mask, mask));
        }

        let differing = lanes_where(lanes & !unpredictable, |lane| ours[lane] != values[lane]);
        let close =
            lanes_where(differing, |lane| is_close(&executed.instruction, ours[lane], values[lane], replay.ulps));
        let raced = raced_lanes(executed, differing, route, replay);
        let wrong = differing & !close & !raced;
        if wrong != 0 {
            return Err(wrong_result(line, wrong, executed, destination, [ours, values]));
        }
        replay.report.within_tolerance += u64::from(close != 0);
        for lane in lanes_in(lanes) {
            let is_taken = (unpredictable | differing) >> lane & 1 == 1;
            self.warp.write(destination, lane, values[lane]);
            self.origins.set(
                destination,
                lane,
                if is_taken { Origin::FromLog { pc, line } } else { Origin::Computed { pc, line } },
            );
        }
        Ok(unpredictable | raced != 0)
    }
}

/// Whether two results agree within the tolerance. No tolerance brings a NaN or an infinity close to a number.
fn is_close(instruction: &Instruction, ours: u32, theirs: u32, ulps: u64) -> bool {
    let Some(format) = instruction.result_format() else { return false };
    let bits = u32::BITS as usize / format.per_word();
    (0..format.per_word()).all(|part| {
        let [a, b] = [ours, theirs].map(|word| format.value(word, part));
        // Each float is moved to the top of a word, and then turned into its signed number of steps from zero.
        let [x, y] = [ours, theirs].map(|word| (word >> (bits * part) << (32 - bits)) as i32);
        let [x, y] = [x, y].map(|element| i64::from((element & i32::MAX) >> (32 - bits)) * i64::from(element.signum()));
        let is_near = ulps > 0 && a.is_finite() && b.is_finite() && x.abs_diff(y) <= ulps;
        // Spike computes the 2026 instructions on the host, whose NaNs have any sign and payload.
        let are_nans = a.is_nan() && b.is_nan() && (ulps > 0 || instruction.row.needs_2026);
        let is_tolerated =
            matches!(instruction.meaning(), Meaning::Approximate(_, function) if function.tolerates(format, a, b));
        a.to_bits() == b.to_bits() || is_near || are_nans || is_tolerated
    })
}

/// Returns those of `lanes` that load what another group writes.
fn raced_lanes(executed: &Executed, lanes: u32, route: Route, replay: &mut Replay) -> u32 {
    let Some(width) = executed.width() else { return 0 };
    lanes_where(lanes, |lane| {
        let address = executed.addresses[lane];
        replay.memory_is_doubtful
            || route.space_of(address) == Space::Global && replay.races.cover(address, width, replay.launch_index)
    })
}

fn wrong_result(
    line: u64,
    wrong: u32,
    executed: &Executed,
    register: Operand,
    [ours, theirs]: [&Lanes; 2],
) -> Difference {
    let difference = Difference::in_lanes(line, &register_name(register), wrong, executed, ours, theirs);
    let address = executed.width().map(|_| executed.addresses[wrong.trailing_zeros() as usize]);
    Difference { are_floats: executed.instruction.result_format() == Some(Format::F32), address, ..difference }
}
