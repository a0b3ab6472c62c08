//! The floating-point unit (`FPU.scala` and `FMA.scala` of fpuv2): several short pipelines behind one output.

use std::hint::select_unpredictable;

use super::completion::{Completion, Ports, claim_own};
use super::decode::FpuPipe;
use crate::parts::pass_on;

/// `FCMP`, `FPMV`, `FPToInt` and `IntToFP`.
const SIMPLE_PIPES: usize = 4;

type Stage = Option<Completion>;

#[derive(Default)]
pub struct Fpu {
    /// `FMULPipe`, and whether each of its products goes on to the adder.
    multiplier: [Stage; 2],
    is_fused: [bool; 2],
    product: Stage,
    fused_to_add: Stage,
    plain_to_add: Stage,
    /// `FADDPipe`, and its output queue.
    adder: [Stage; 2],
    simple: [[Stage; 2]; SIMPLE_PIPES],
    /// In the multiplier and the adder, and in the others.
    arithmetic_in_flight: u32,
    simple_in_flight: u32,
}

impl Fpu {
    pub fn is_empty(&self) -> bool {
        self.arithmetic_in_flight | self.simple_in_flight == 0
    }

    /// The pipelines have the one output by fixed priority.
    #[inline(always)]
    pub fn tick(&mut self, ports: &mut Ports) {
        let has_output = self.arithmetic_in_flight > 0 && self.tick_arithmetic(ports);
        if self.simple_in_flight > 0 {
            let mut outputs = self.simple.iter_mut().map(|[_, output]| output);
            if let Some(output) = outputs.find(|output| output.is_some()).filter(|_| !has_output) {
                self.simple_in_flight -= u32::from(claim_own(ports, output));
            }
            self.simple.iter_mut().for_each(|[first, second]| pass_on(first, second));
        }
    }

    /// Returns whether it had the output.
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

    /// Returns whether the pipeline takes it.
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
