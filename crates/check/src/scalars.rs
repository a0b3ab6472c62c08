//! Both sides of a divergent branch share the scalar registers. This follows what each lane would hold if they did not.

use ventus_exec::{Computation, Lanes, REGISTERS, Warp};
use ventus_isa::{Instruction, Operand};

pub struct ScalarSharing {
    /// For each register, the lanes that were waiting at its latest write, and that write's pc.
    missed: [(u32, u32); REGISTERS],
    /// For each register, the value that each of those lanes last saw in it.
    kept: Vec<Lanes>,
    /// Until a lane first misses a write, `missed` is all zero and need not be read.
    has_diverged: bool,
    /// Counts how often `missed` has changed, or a register's value has been compared.
    pub change_count: u64,
}

impl ScalarSharing {
    pub fn new() -> Self {
        Self { missed: [(0, 0); REGISTERS], kept: Vec::new(), has_diverged: false, change_count: 0 }
    }

    pub fn restart(&mut self) {
        if std::mem::take(&mut self.has_diverged) {
            self.missed.fill((0, 0));
        }
    }

    /// Whether no lane has missed a write to any of its scalar registers.
    #[inline(always)]
    pub fn are_shared(&self, computation: &Computation) -> bool {
        let missed = |register: u16| self.missed.get(usize::from(register)).map_or(0, |(lanes, _)| *lanes);
        !self.has_diverged || computation.registers.into_iter().all(|register| missed(register) == 0)
    }

    /// Follows one instruction. Returns a source register that only other lanes have changed. `all` has the lanes that
    /// the warp started with.
    #[inline(always)]
    pub fn step(&mut self, pc: u32, instruction: &Instruction, warp: &Warp, all: u32) -> Option<u8> {
        let (mask, mut overwritten) = (warp.mask(), None);
        for source in instruction.sources {
            let Operand::Scalar(number) = source else { continue };
            let (register, missed) = (usize::from(number), &mut self.missed[usize::from(number)].0);
            if *missed & mask == 0 {
                continue;
            }
            self.change_count += 1;
            if mask & !*missed != 0 {
                // The writers have rejoined, so this code means to see what they wrote.
                *missed &= !mask;
            } else if self.kept[register][mask.trailing_zeros() as usize] != warp.x[register] {
                overwritten = Some(number);
            }
        }
        if let (Operand::Scalar(number @ 1..), None) = (instruction.destination, overwritten) {
            let (register, waiting) = (usize::from(number), all & !mask);
            let newly = waiting & !self.missed[register].0;
            if newly != 0 {
                self.has_diverged = true;
                self.kept.resize(self.kept.len().max(register + 1), Lanes::ZERO);
                let kept = &mut self.kept[register];
                *kept = Lanes::from_fn(|lane| if newly & 1 << lane != 0 { warp.x[register] } else { kept[lane] });
            }
            self.change_count += u64::from(self.missed[register].0 != waiting);
            self.missed[register] = (waiting, pc);
        }
        overwritten
    }

    /// Returns the pc that changed the register, and the value that the lane had seen. That change is not reported
    /// again.
    pub fn take_overwrite(&mut self, register: u8, lane: usize) -> (u32, u32) {
        (std::mem::take(&mut self.missed[usize::from(register)]).1, self.kept[usize::from(register)][lane])
    }
}
