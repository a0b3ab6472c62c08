//! Stands in for the compiler of native code on hosts that it does not write for.

use super::execution::{Execution, WarpId};
use super::fast::Simd;
use super::step::Flow;
use super::stop::Stop;

pub(super) enum Native {}

impl Native {
    pub const MOST_OVERSHOOT: u64 = 0;

    pub fn new(_: Simd) -> Option<Box<Self>> {
        None
    }

    pub fn run(&mut self, _: &mut Execution, _: WarpId, _: u64) -> Result<Flow, Stop> {
        match *self {}
    }
}
