//! Stands in for the compiler of native code on hosts that it does not write for.

use crate::code::Code;
use crate::execution::Execution;
use crate::launch::Launch;
use crate::step::Flow;
use crate::stop::Stop;
use crate::warp::WarpId;

#[derive(Default)]
pub(crate) struct NativeCache {}

impl NativeCache {
    pub fn for_launch(&mut self, _: &Launch, _: &Code, _: bool) -> Option<&mut Native> {
        None
    }
}

pub(crate) enum Native {}

impl Native {
    pub const MAX_OVERSHOOT: u64 = 0;

    pub fn run(&mut self, _: &mut Execution, _: WarpId, _: u64) -> Result<Flow, Stop> {
        match *self {}
    }

    pub fn forget_inspections(&mut self) {}
}
