//! The floating-point unit (`FPU.scala` and `FMA.scala` of fpuv2): several short pipelines behind one output.

use super::decode::FpuPipe;
use super::units::Completion;
use crate::timing::parts::{advance, assign_bit, bit, members};

/// `FCMP`, `FPMV`, `FPToInt` and `IntToFP` each have two stages.
const SIMPLE_STAGES: usize = 2;
const SIMPLE_PIPES: usize = 4;

#[derive(Default)]
pub struct Fpu {
    /// `FMULPipe`, with whether each product goes on to the adder.
    multiplier: [Option<(Completion, bool)>; 2],
    product: Option<Completion>,
    fused_to_add: Option<Completion>,
    plain_to_add: Option<Completion>,
    /// `FADDPipe`, and its output queue.
    adder: [Option<Completion>; 2],
    simple: [[Option<Completion>; SIMPLE_STAGES]; SIMPLE_PIPES],
    busy_simple: u64,
    in_flight: u32,
}

impl Fpu {
    pub fn is_empty(&self) -> bool {
        self.in_flight == 0
    }

    /// The register that has the output, by fixed priority.
    pub fn output(&mut self) -> Option<&mut Option<Completion>> {
        let simple = self.simple.iter_mut().map(|stages| &mut stages[SIMPLE_STAGES - 1]);
        [&mut self.adder[1], &mut self.product].into_iter().chain(simple).find(|output| output.is_some())
    }

    pub fn advance(&mut self, output_left: bool) {
        self.in_flight -= u32::from(output_left);
        advance(&mut self.adder);
        if self.adder[0].is_none() {
            self.adder[0] = self.fused_to_add.take().or_else(|| self.plain_to_add.take());
        }
        if let Some((completion, fused)) = self.multiplier[1] {
            let next = if fused { &mut self.fused_to_add } else { &mut self.product };
            if next.is_none() {
                (*next, self.multiplier[1]) = (Some(completion), None);
            }
        }
        advance(&mut self.multiplier);
        for index in members(self.busy_simple) {
            advance(&mut self.simple[index]);
            assign_bit(&mut self.busy_simple, index, self.simple[index][SIMPLE_STAGES - 1].is_some());
        }
    }

    pub fn takes(&self, pipe: FpuPipe) -> bool {
        match pipe {
            FpuPipe::Add => self.plain_to_add.is_none(),
            FpuPipe::Multiply | FpuPipe::Fused => self.multiplier[0].is_none(),
            _ => self.simple[simple_index(pipe)][0].is_none(),
        }
    }

    pub fn start(&mut self, pipe: FpuPipe, completion: Completion) {
        self.in_flight += 1;
        match pipe {
            FpuPipe::Add => self.plain_to_add = Some(completion),
            FpuPipe::Multiply | FpuPipe::Fused => self.multiplier[0] = Some((completion, pipe == FpuPipe::Fused)),
            _ => {
                self.simple[simple_index(pipe)][0] = Some(completion);
                self.busy_simple |= bit(simple_index(pipe));
            }
        }
    }
}

fn simple_index(pipe: FpuPipe) -> usize {
    pipe as usize - FpuPipe::Compare as usize
}
