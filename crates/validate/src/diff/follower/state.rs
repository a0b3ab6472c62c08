//! What a follower knows of its warp, and of the instruction that it is comparing.

use crate::diff::evidence::Evidence;
use crate::diff::identity::Identity;
use crate::diff::origins::Origins;
use crate::diff::replay::Replay;
use ventus_exec::{Executed, Status, Warp, lanes_in};
use ventus_isa::{Operand, csr};

pub struct Follower {
    pub identity: Identity,
    pub(super) warp: Box<Warp>,
    pub(super) origins: Origins,
    pub(super) is_named: bool,
    /// Until the log shows a mask, it is open whether the surplus lanes of a partial warp run.
    pub(super) mask_is_settled: bool,
    /// Whether the last scalar branch depended on an unknown value. Spike does not say where it went, so the next line
    /// decides.
    pub(super) pc_is_open: bool,
    pub(super) barriers_passed: u64,
    /// The last instruction, with its first line.
    pub(super) previous: Option<(Executed, u64)>,
}

/// An instruction while it is compared.
pub(super) struct Retiring<'a> {
    pub(super) executed: Executed,
    pub(super) evidence: &'a Evidence,
    /// The lanes whose result cannot be predicted.
    pub(super) unpredictable: u32,
    pub(super) took_from_log: bool,
}

impl Follower {
    pub fn start(identity: Identity, rounding_is_known: bool, replay: &mut Replay) -> Self {
        replay.warps_started += 1;
        Self {
            warp: Box::new(Warp::starting_at(replay.launch.start_pc, identity.place(replay.launch, false))),
            origins: Origins::new(rounding_is_known),
            is_named: false,
            mask_is_settled: false,
            pc_is_open: false,
            barriers_passed: 0,
            previous: None,
            identity,
        }
    }

    pub fn pc(&self) -> u32 {
        self.warp.pc
    }

    pub fn has_ended(&self) -> bool {
        self.warp.status == Status::Ended
    }

    pub fn previous(&self) -> Option<&Executed> {
        self.previous.as_ref().map(|(executed, _)| executed)
    }

    /// Whether the next warp in its slot starts with the rounding mode that ours do.
    pub fn leaves_default_rounding(&self) -> bool {
        self.origins.rounding_is_known && self.warp.read_csr(csr::FRM) == Ok(0)
    }

    /// Whether the warp's next instruction is at `pc`, or might as well be.
    pub fn goes_on_at(&mut self, pc: u32) -> bool {
        if std::mem::take(&mut self.pc_is_open) {
            self.warp.pc = pc;
        }
        self.warp.pc == pc
    }
}

pub(super) fn register_name(operand: Operand) -> String {
    match operand {
        Operand::Scalar(number @ 0..32) => format!("{} (x{number})", ventus_isa::SCALAR_NAMES[usize::from(number)]),
        Operand::Scalar(number) => format!("x{number}"),
        Operand::Vector(number) => format!("v{number}"),
        _ => "no register".to_owned(),
    }
}

/// Returns the mask of those `lanes` for which `holds` is true.
pub(super) fn lanes_where(lanes: u32, mut holds: impl FnMut(usize) -> bool) -> u32 {
    lanes_in(lanes).filter(|&lane| holds(lane)).fold(0, |mask, lane| mask | 1 << lane)
}
