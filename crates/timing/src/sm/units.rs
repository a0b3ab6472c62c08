//! The arithmetic units and the two writeback ports that they share with the LSU (`execution.scala`,
//! `writeback.scala`). Every pipeline stalls from its output back.

use super::completion::{Completion, Ports, claim, claim_own};
use super::decode::FpuPipe;
use super::extension_units::{ExtensionUnit, ExtensionUnits};
use super::fpu::Fpu;
use crate::detail::Path;
use crate::parts::{NEVER, advance, pass_on};
use ventus_machine::Machine;

/// The stages of the integer multiplier before its output queue (`ArrayMultiplier`).
const MULTIPLIER_STAGES: usize = 2;
/// The stages of each multiplier and each adder in the tensor core.
const TENSOR_STEP_STAGES: u32 = 2;
/// The queues that follow the tensor core's last adder.
const TENSOR_QUEUES: u32 = 2;

pub struct Units {
    /// The scalar and the vector ALU, which nothing can hold up.
    alus: Ports,
    fpu: Fpu,
    csr: Option<Completion>,
    /// The one instruction in the SFU.
    dividing: Option<Completion>,
    /// The cycle in which the SFU's instruction can move on.
    divided_at: u64,
    sfu_outputs: Ports,
    multiplier: [Option<Completion>; MULTIPLIER_STAGES],
    multiplier_outputs: Ports,
    tensor: Box<[Option<Completion>]>,
    /// The number of instructions in the units that come after the LSU in priority, not counting one that the SFU is
    /// still dividing.
    late_in_flight: u32,
    tensor_in_flight: u32,
    pub extensions: ExtensionUnits,
}

impl Units {
    pub fn new(machine: &Machine) -> Self {
        // This is the length of a dot product (`tc_dim`). Its terms are added in a tree, and then to the accumulator.
        let terms: u32 = match machine.lanes {
            32 => 8,
            8 => 4,
            _ => 2,
        };
        let tensor_stages = TENSOR_STEP_STAGES * (1 + terms.ilog2() + 1) + TENSOR_QUEUES;
        Self {
            alus: [None; 2],
            fpu: Fpu::default(),
            csr: None,
            dividing: None,
            divided_at: NEVER,
            sfu_outputs: [None; 2],
            multiplier: [None; MULTIPLIER_STAGES],
            multiplier_outputs: [None; 2],
            tensor: vec![None; tensor_stages as usize].into(),
            late_in_flight: 0,
            tensor_in_flight: 0,
            extensions: ExtensionUnits::new(machine),
        }
    }

    /// Whether nothing in the units can move before [`Units::divided_at`].
    #[inline(always)]
    pub fn are_still(&self) -> bool {
        self.fpu.is_empty() & (self.late_in_flight == 0) & self.extensions.is_empty()
    }

    pub fn divided_at(&self) -> u64 {
        self.divided_at
    }

    /// Begins the cycle with the units that have priority over the LSU. Returns what they put at the ports.
    #[inline(always)]
    pub fn write_back_early(&mut self) -> Ports {
        let mut ports = std::mem::take(&mut self.alus);
        self.fpu.tick(&mut ports);
        ports
    }

    /// Gives the ports that are still free to the units that come after the LSU.
    #[inline(always)]
    pub fn write_back_late(&mut self, ports: &mut Ports) {
        if self.late_in_flight > 0 {
            self.write_back_pipelines(ports);
        }
        if !self.extensions.is_empty() {
            ports[Path::Vector as usize] = self.extensions.write_back(ports[Path::Vector as usize]);
        }
    }

    #[inline(always)]
    fn write_back_pipelines(&mut self, ports: &mut Ports) {
        let [scalar, vector] = ports;
        let mut left = u32::from(claim(scalar, &mut self.csr));
        for [scalar_output, vector_output] in [&mut self.sfu_outputs, &mut self.multiplier_outputs] {
            left += u32::from(claim(scalar, scalar_output)) + u32::from(claim(vector, vector_output));
        }
        if self.tensor_in_flight > 0 {
            let tensor_left = u32::from(self.tensor.last_mut().is_some_and(|output| claim(vector, output)));
            advance(&mut self.tensor);
            self.tensor_in_flight -= tensor_left;
            left += tensor_left;
        }
        self.late_in_flight -= left;

        let [factors, product] = &mut self.multiplier;
        claim_own(&mut self.multiplier_outputs, product);
        pass_on(factors, product);
    }

    /// Ends the cycle. Unlike the pipelines, the SFU takes nothing in the cycle in which its instruction moves on.
    #[inline(always)]
    pub fn advance_sfu(&mut self, now: u64) {
        if now >= self.divided_at && claim_own(&mut self.sfu_outputs, &mut self.dividing) {
            self.divided_at = NEVER;
            self.late_in_flight += 1;
        }
    }

    /// Returns whether the unit takes the instruction, as the other `start_` methods do. An ALU always does.
    #[inline(always)]
    pub fn start_alu(&mut self, path: Path, completion: Completion) -> bool {
        self.alus[path as usize] = Some(completion);
        true
    }

    #[inline(always)]
    pub fn start_fpu(&mut self, pipe: FpuPipe, completion: Completion) -> bool {
        self.fpu.start(pipe, completion)
    }

    pub fn start_csr(&mut self, completion: Completion) -> bool {
        self.csr_is_free() && enter(&mut self.csr, completion, &mut self.late_in_flight)
    }

    pub fn start_multiplier(&mut self, completion: Completion) -> bool {
        enter(&mut self.multiplier[0], completion, &mut self.late_in_flight)
    }

    pub fn start_tensor(&mut self, completion: Completion) -> bool {
        let enters = enter(&mut self.tensor[0], completion, &mut self.late_in_flight);
        self.tensor_in_flight += u32::from(enters);
        enters
    }

    /// `CSRexe` has a queue for each port, and takes nothing while either is full.
    pub fn csr_is_free(&self) -> bool {
        self.csr.is_none() && self.extensions.takes(ExtensionUnit::VectorCsr)
    }

    pub fn sfu_is_free(&self) -> bool {
        self.dividing.is_none()
    }

    /// Gives the SFU an instruction, whose passes begin in the next cycle.
    pub fn start_sfu(&mut self, completion: Completion, now: u64, pass_cycles: u32) {
        (self.dividing, self.divided_at) = (Some(completion), now + 1 + u64::from(pass_cycles));
    }
}

fn enter(input: &mut Option<Completion>, completion: Completion, in_flight: &mut u32) -> bool {
    let enters = claim(input, &mut Some(completion));
    *in_flight += u32::from(enters);
    enters
}
