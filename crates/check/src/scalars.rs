//! Scalar registers are shared by both sides of a divergence. This follows what each lane would hold if they were not.

use ventus_exec::{Computation, Lanes, REGISTERS, Warp};
use ventus_isa::{Instruction, Operand};

pub struct Scalars {
    /// For each register, the lanes that were waiting at its latest write, and that write's pc.
    missed: [(u32, u32); REGISTERS],
    /// What those lanes last saw in it.
    kept: Vec<Lanes>,
    /// Until a lane first misses a write, `missed` has nothing to say.
    has_diverged: bool,
    /// Counts the changes in who has missed what, and the looks at values.
    pub news: u64,
}

impl Scalars {
    pub fn new() -> Self {
        Self { missed: [(0, 0); REGISTERS], kept: Vec::new(), has_diverged: false, news: 0 }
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

    /// Returns a source that only other lanes have changed. `all` are the warp's lanes.
    #[inline(always)]
    pub fn step(&mut self, pc: u32, instruction: &Instruction, warp: &Warp, all: u32) -> Option<u8> {
        let (mask, mut overwritten) = (warp.mask(), None);
        for source in instruction.sources {
            let Operand::Scalar(number) = source else { continue };
            let (register, missed) = (usize::from(number), &mut self.missed[usize::from(number)].0);
            if *missed & mask == 0 {
                continue;
            }
            self.news += 1;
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
            self.news += u64::from(self.missed[register].0 != waiting);
            self.missed[register] = (waiting, pc);
        }
        overwritten
    }

    /// The pc that changed the register, and what the lane had seen. It is not blamed again.
    pub fn forgive(&mut self, register: u8, lane: usize) -> (u32, u32) {
        (std::mem::take(&mut self.missed[usize::from(register)]).1, self.kept[usize::from(register)][lane])
    }
}
