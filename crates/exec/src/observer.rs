//! What each instruction read and wrote, for logs, checkers and debuggers. It is the same in both modes.

use std::ops::ControlFlow;

use super::bus::Bus;
use super::lanes::{Lanes, lanes_in};
use super::launch::Launch;
use super::memory::Memory;
use super::step::{self, Flow};
use super::stop::Trap;
use super::warp::{GroupId, Warp, WarpId};
use ventus_isa::{Instruction, Meaning, Operand, Width};

/// Sees a launch in the order in which it executes. Without one, the engines do no work for it.
#[allow(unused_variables)]
pub trait Observer {
    /// The launch's memory has been loaded, and no group has started.
    fn launch_started(&mut self, launch: &Launch, memory: &Memory) {}

    fn group_started(&mut self, id: GroupId, warps: &[Warp]) {}

    /// `warp` is as the instruction left it. A prefix is an instruction, and one that traps is not shown. Breaking
    /// interrupts the launch.
    fn executed(&mut self, id: WarpId, executed: &Executed, warp: &Warp) -> ControlFlow<()>;

    fn group_ended(&mut self, id: GroupId) {}
}

impl<T: Observer + ?Sized> Observer for &mut T {
    fn launch_started(&mut self, launch: &Launch, memory: &Memory) {
        (**self).launch_started(launch, memory);
    }

    fn group_started(&mut self, id: GroupId, warps: &[Warp]) {
        (**self).group_started(id, warps);
    }

    fn executed(&mut self, id: WarpId, executed: &Executed, warp: &Warp) -> ControlFlow<()> {
        (**self).executed(id, executed, warp)
    }

    fn group_ended(&mut self, id: GroupId) {
        (**self).group_ended(id);
    }
}

/// One instruction of one warp.
#[derive(Debug, Clone)]
pub struct Executed {
    pub pc: u32,
    /// The instruction has its prefix applied.
    pub instruction: Instruction,
    /// The lanes that were active before the instruction.
    pub mask: u32,
    /// The lanes for which it acted, and for which the values below count. A scalar instruction acts as lane 0.
    pub lanes: u32,
    /// The values of the instruction's sources. Of a matrix, only the first register is here.
    pub sources: [Lanes; 3],
    /// Each lane's address, or zero if the instruction does not access memory.
    pub addresses: Lanes,
    /// The whole destination register after the instruction. A scalar result is in every lane, even one that `x0`
    /// discards.
    pub result: Lanes,
    /// The registers after the first that an `mma` wrote.
    pub further_results: Vec<Lanes>,
    pub flow: Flow,
}

impl Executed {
    /// Runs the instruction at the warp's pc on any memory. After a trap the pc still points at it.
    pub fn run(warp: &mut Warp, instruction: &Instruction, bus: &mut impl Bus) -> Result<Self, Trap> {
        let mut executed = Self::before(warp, instruction);
        let flow = step::step(warp, instruction, bus)?;
        executed.complete(warp, flow);
        Ok(executed)
    }

    /// Records what an instruction is about to read.
    pub fn before(warp: &Warp, instruction: &Instruction) -> Self {
        Self {
            pc: warp.pc,
            instruction: *instruction,
            mask: warp.mask(),
            lanes: warp.lanes_for(instruction),
            sources: instruction.sources.map(|source| warp.read_lanes(source)),
            addresses: if instruction.meaning().accesses_memory() { warp.addresses(instruction) } else { Lanes::ZERO },
            result: Lanes::ZERO,
            further_results: Vec::new(),
            flow: Flow::Next,
        }
    }

    pub(super) fn complete(&mut self, warp: &mut Warp, flow: Flow) {
        warp.prefix = self.instruction.as_prefix().unwrap_or_default();
        self.flow = flow;
        self.result = warp.read_lanes(match self.instruction.destination {
            Operand::Scalar(0) => Operand::Immediate(warp.discarded),
            destination => destination,
        });
        if self.instruction.meaning() == Meaning::Mma {
            self.further_results = self.instruction.destinations().skip(1).map(|it| warp.read_lanes(it)).collect();
        }
    }

    /// Lists each register that the instruction wrote, with its values.
    pub fn results(&self) -> impl Iterator<Item = (Operand, &Lanes)> {
        self.instruction.destinations().zip([&self.result].into_iter().chain(&self.further_results))
    }

    /// The size of each lane's access, if it accesses memory.
    pub fn width(&self) -> Option<Width> {
        self.instruction.meaning().width()
    }

    /// Each lane that read memory, with its address.
    pub fn loads(&self) -> impl Iterator<Item = (usize, u32)> {
        let loads =
            matches!(self.instruction.meaning(), Meaning::Load(..) | Meaning::Atomic(_) | Meaning::LoadReserved);
        lanes_in(if loads { self.lanes } else { 0 }).map(|lane| (lane, self.addresses[lane]))
    }

    /// Each lane that wrote memory, with its address and the value.
    pub fn stores(&self) -> impl Iterator<Item = (usize, u32, u32)> {
        lanes_in(self.lanes).filter_map(|lane| {
            let (data, result) = (self.sources[2][lane], self.result[lane]);
            let value = match self.instruction.meaning() {
                Meaning::Store(_, width) => data & width.mask(),
                Meaning::Atomic(operation) => operation.apply(data, result, 0),
                Meaning::StoreConditional if result == 0 => data,
                _ => return None,
            };
            Some((lane, self.addresses[lane], value))
        })
    }
}
