//! The floating-point unit (`FPU.scala` and `FMA.scala` of fpuv2): several short pipelines behind one output.

use std::hint::select_unpredictable;

use super::completion::{Completion, Ports, claim_own};
use super::decode::FpuPipe;
use crate::parts::pass_on;

/// The pipelines that compare, move and convert (`FCMP`, `FPMV`, `FPToInt` and `IntToFP`).
const SIMPLE_PIPES: usize = 4;

type PipelineRegister = Option<Completion>;

#[derive(Default)]
pub struct Fpu {
    /// The multiplier's two stages (`FMULPipe`).
    multiplier: [PipelineRegister; 2],
    /// Whether the product in each of those stages goes on to the adder.
    is_fused: [bool; 2],
    product: PipelineRegister,
    fused_to_add: PipelineRegister,
    plain_to_add: PipelineRegister,
    /// The adder (`FADDPipe`), and its output queue.
    adder: [PipelineRegister; 2],
    simple: [[PipelineRegister; 2]; SIMPLE_PIPES],
    /// The number of instructions in the multiplier and the adder.
    arithmetic_in_flight: u32,
    /// The number of instructions in the other pipelines.
    simple_in_flight: u32,
}

impl Fpu {
    pub fn is_empty(&self) -> bool {
        self.arithmetic_in_flight | self.simple_in_flight == 0
    }

    /// Runs a cycle. The pipelines share one output, which they get by fixed priority.
    #[inline(always)]
    pub fn tick(&mut self, ports: &mut Ports) {
        let has_output = self.arithmetic_in_flight > 0 && self.tick_arithmetic(ports);
        if self.simple_in_flight > 0 {
            let mut outputs = self.simple.iter_mut().map(|[_, output]| output);
            if !has_output && let Some(output) = outputs.find(|output| output.is_some()) {
                self.simple_in_flight -= u32::from(claim_own(ports, output));
            }
            for [first, second] in &mut self.simple {
                pass_on(first, second);
            }
        }
    }

    /// Advances the multiplier and the adder. Returns whether one of them had the output.
    #[inline(always)]
    fn tick_arithmetic(&mut self, ports: &mut Ports) -> bool {
        let Self { multiplier: [factors, multiplied], product, fused_to_add, adder: [terms, sum], .. } = self;
        let output = select_unpredictable(sum.is_some(), &mut *sum, &mut *product);
        let has_output = output.is_some();
        self.arithmetic_in_flight -= u32::from(claim_own(ports, output));

        pass_on(terms, sum);
        pass_on(fused_to_add, terms);
        pass_on(&mut self.plain_to_add, terms);
        pass_on(multiplied, select_unpredictable(self.is_fused[1], fused_to_add, product));
        self.is_fused[1] = select_unpredictable(multiplied.is_none(), self.is_fused[0], self.is_fused[1]);
        pass_on(factors, multiplied);
        has_output
    }

    /// Returns whether the pipeline has room for the instruction, which then enters it.
    #[inline(always)]
    pub fn start(&mut self, pipe: FpuPipe, completion: Completion) -> bool {
        let (input, in_flight) = match pipe {
            FpuPipe::Add => (&mut self.plain_to_add, &mut self.arithmetic_in_flight),
            FpuPipe::Multiply | FpuPipe::Fused => (&mut self.multiplier[0], &mut self.arithmetic_in_flight),
            _ => (&mut self.simple[pipe as usize - FpuPipe::Compare as usize][0], &mut self.simple_in_flight),
        };
        if input.is_some() {
            return false;
        }
        (*input, *in_flight) = (Some(completion), *in_flight + 1);
        if let FpuPipe::Multiply | FpuPipe::Fused = pipe {
            self.is_fused[0] = pipe == FpuPipe::Fused;
        }
        true
    }
}
