//! Advice on arithmetic, divergence and barriers.

use indicatif::HumanCount;

use super::context::{Context, Rule, SATURATED, beyond_usual};
use crate::advice::{Advice, Problem};
use crate::cause::Cause;
use crate::counts::share;
use crate::launch::PcRow;
use crate::words::{count, decimal, percent};

pub const RULES: &[Rule] = &[divergence, chain, slow_arithmetic, barriers, issue_bound, tensor_bound];

const PIPELINES: &[Cause] = &[Cause::Alu, Cause::Multiplier, Cause::Fpu, Cause::Tensor];

fn divergence(context: &Context) -> Option<Advice> {
    let executed: u64 = context.profile.by_pc.iter().map(|row| row.tally.executed).sum();
    let idle_lanes = |row: &PcRow| if row.is_start_up { 0 } else { row.tally.branch.idle_lanes };
    let hotspot = context.hotspot(executed * u64::from(context.launch.lanes), idle_lanes)?;
    let evidence = format!(
        "{} splits its warp {} out of {}, and the lanes that it switches off are {}. Lane use is {}.",
        hotspot.place,
        count(hotspot.tally.branch.divergent, "time"),
        HumanCount(hotspot.tally.branch.executed),
        hotspot.share_of("lane slots"),
        percent(context.profile.lane_use),
    );
    let remedy = "A warp runs each side in turn, and a loop until its slowest lane is done. Give work-items that take the \
                  same path to the same warp, or compute a short choice with no branch.";
    let advice = hotspot.advice(Problem::Divergence, evidence, remedy);
    Some(Advice { weight: advice.weight * (1.0 - context.profile.share(&[Cause::Flush])), ..advice })
}

fn chain(context: &Context) -> Option<Advice> {
    if context.busiest_unit() >= SATURATED {
        return None;
    }
    let hotspot = context.costliest(PIPELINES, |row| !row.is_start_up)?;
    let evidence = format!(
        "{} makes results that are needed at once: a warp waits {} cycles for each, which is {}.",
        hotspot.place,
        decimal(share(hotspot.tally.cost.sum(PIPELINES), hotspot.tally.executed)),
        hotspot.cost(),
    );
    let remedy = "Nothing is forwarded, and there are too few other warps to fill the gaps. Split the chain into two or more \
                  that do not depend on each other, such as partial sums, and interleave them.";
    Some(beyond_usual(hotspot.advice(Problem::DependenceChain, evidence, remedy)))
}

fn slow_arithmetic(context: &Context) -> Option<Advice> {
    let hotspot = context.costliest(&[Cause::Sfu, Cause::BusySfu], |_| true)?;
    let sfu = context.profile.units.iter().find(|unit| unit.unit == "sfu")?;
    let evidence = format!(
        "{} uses the SFU, which takes {} at a time and is busy in {} of the cycles. Waiting for it is {}.",
        hotspot.place,
        count(context.machine.sfu_lanes, "lane"),
        percent(sfu.busy),
        hotspot.cost(),
    );
    if hotspot.row.instruction.contains(".approx.") {
        let remedy = "Start several approximate functions before using their results, or use the packed forms, which \
                      give two results in each lane.";
        return Some(Advice {
            title: "Approximate functions",
            ..hotspot.advice(Problem::SlowArithmetic, evidence, remedy)
        });
    }
    let remedy =
        "Multiply by a reciprocal that is worked out once, and divide integers by constants, best by powers of two.";
    Some(hotspot.advice(Problem::SlowArithmetic, evidence, remedy))
}

fn barriers(context: &Context) -> Option<Advice> {
    let hotspot = context.costliest(&[Cause::Barrier], |_| true)?;
    let evidence = format!(
        "{} is a barrier at which a warp waits {} cycles each time, which is {}.",
        hotspot.place,
        decimal(share(hotspot.tally.cost[Cause::Barrier], hotspot.tally.executed)),
        hotspot.cost(),
    );
    let remedy = "Share the work before it evenly among the warps, or use smaller work-groups, so that another group runs \
                  while one waits.";
    Some(beyond_usual(hotspot.advice(Problem::Barriers, evidence, remedy)))
}

fn issue_bound(context: &Context) -> Option<Advice> {
    let paths = context.profile.units.iter().filter(|unit| unit.unit.ends_with("_path") && unit.busy >= SATURATED);
    let path = paths.max_by(|a, b| a.busy.total_cmp(&b.busy))?;
    let hotspot = context.hotspot(context.profile.stalls[Cause::Issued], |row| row.tally.stalls[Cause::Issued])?;
    let evidence = format!(
        "{} has {} of all issues, and {} is taken in {} of the cycles.",
        hotspot.place,
        percent(hotspot.share),
        path.label,
        percent(path.busy)
    );
    let advice = hotspot.advice(
        Problem::IssueBound,
        evidence,
        "There is little waiting left to hide. Only fewer instructions will help.",
    );
    Some(Advice { weight: context.profile.share(&[Cause::Issued, Cause::NotChosen]), ..advice })
}

fn tensor_bound(context: &Context) -> Option<Advice> {
    let hotspot = context.costliest(&[Cause::BusyOther], |row| row.instruction.starts_with("mma."))?;
    let tensor = context.profile.units.iter().find(|unit| unit.unit == "tensor")?;
    let evidence = format!(
        "{} queues for the tensor core, which is busy in {} of the cycles. That wait is {}.",
        hotspot.place,
        percent(tensor.busy),
        hotspot.cost(),
    );
    let remedy = if tensor.busy >= SATURATED {
        "The rest of the kernel keeps up. Only fewer products, or a greater mma_multiply_adds, will help."
    } else {
        "It stands idle at other times or on other SMs. Launch more groups, and load the next tile between products."
    };
    Some(hotspot.advice(Problem::TensorBound, evidence, remedy))
}
