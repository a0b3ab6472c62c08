//! The faults of the RTL's FPU. A run does not watch for them, because that would slow every float kernel.

use ventus_isa::{FloatOp, Meaning};
use ventus_machine::{Revision, RtlFault};

use crate::lanes::lanes_in;
use crate::observer::Executed;

/// Returns the fault that a float instruction has met in the lowest lane that met any.
pub fn rtl_fault_after(executed: &Executed, revision: Revision) -> Option<RtlFault> {
    let Meaning::Float(operation) = executed.instruction.meaning() else { return None };
    for lane in lanes_in(executed.lanes) {
        let sources = [0, 1, 2].map(|source| f32::from_bits(executed.sources[source][lane]));
        if let Some(fault) = in_lane(operation, sources, executed.result[lane])
            && fault.affects(revision)
        {
            return Some(fault);
        }
    }
    None
}

fn in_lane(operation: FloatOp, [a, b, c]: [f32; 3], result: u32) -> Option<RtlFault> {
    let overflows = |exact: f64| exact.abs() > f64::from(f32::MAX);
    let result_exponent = result >> 23 & 0xff;
    match operation {
        FloatOp::MulAdd | FloatOp::MulSub | FloatOp::NegMulAdd | FloatOp::NegMulSub
            if ![a, b, c].iter().all(|term| term.is_finite()) || overflows(f64::from(a) * f64::from(b)) =>
        {
            Some(RtlFault::FusedNotFinite)
        }
        FloatOp::Div if a.is_finite() && b != 0.0 && overflows(f64::from(a) / f64::from(b)) => {
            Some(RtlFault::QuotientOverflow)
        }
        FloatOp::Div if result_exponent == 1 => Some(RtlFault::TinyQuotient),
        FloatOp::Sqrt if a == 0.0 && a.is_sign_negative() => Some(RtlFault::RootOfNegativeZero),
        _ => None,
    }
}
