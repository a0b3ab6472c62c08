//! The arithmetic units and the two writeback ports that they share with the LSU (`execution.scala`,
//! `writeback.scala`). Every pipeline stalls from its output back.

use super::additions::{Addition, Additions};
use super::decode::{Register, Unit};
use super::fpu::Fpu;
use crate::machine::Machine;
use crate::timing::observer::Path;
use crate::timing::parts::advance;

/// `ArrayMultiplier`, before the output queue.
const MULTIPLIER_STAGES: usize = 2;
/// Each multiplier and adder of the tensor core. Two queues follow the last adder.
const TENSOR_STEP_STAGES: u32 = 2;
const TENSOR_QUEUES: u32 = 2;

/// An instruction on its way to writeback.
#[derive(Debug, Clone, Copy)]
pub struct Completion {
    pub pc: u32,
    pub warp: u8,
    pub register: Register,
    /// The registers after that one which it also writes.
    pub further: u8,
}

impl Completion {
    pub fn port(self) -> usize {
        usize::from(self.register.file() == Some(Path::Vector))
    }
}

/// What is written back in a cycle: the scalar port, then the vector port. Units claim them in order of priority.
pub type Ports = [Option<Completion>; 2];

/// Moves a unit's output on if there is room. Returns whether it did.
fn claim(place: &mut Option<Completion>, output: &mut Option<Completion>) -> bool {
    let claims = place.is_none() && output.is_some();
    if claims {
        *place = output.take();
    }
    claims
}

/// The same, to the one of two places that suits its register.
fn claim_own(places: &mut Ports, output: &mut Option<Completion>) -> bool {
    claim(&mut places[output.map_or(0, Completion::port)], output)
}

pub struct Units {
    /// The scalar and the vector ALU, which nothing can hold up.
    alus: Ports,
    fpu: Fpu,
    csr: Option<Completion>,
    /// The SFU's one instruction, with the cycles that its passes have left.
    dividing: Option<(Completion, u32)>,
    sfu_outputs: Ports,
    multiplier: [Option<Completion>; MULTIPLIER_STAGES],
    multiplier_outputs: Ports,
    tensor: Box<[Option<Completion>]>,
    /// In all the units that come after the LSU in priority.
    late_in_flight: u32,
    tensor_in_flight: u32,
    pub additions: Additions,
}

impl Units {
    pub fn new(machine: &Machine) -> Self {
        // `tc_dim`: the length of a dot product, whose terms are added in a tree and then to the accumulator.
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
            sfu_outputs: [None; 2],
            multiplier: [None; MULTIPLIER_STAGES],
            multiplier_outputs: [None; 2],
            tensor: vec![None; tensor_stages as usize].into(),
            late_in_flight: 0,
            tensor_in_flight: 0,
            additions: Additions::new(machine),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.alus.iter().all(Option::is_none)
            && self.fpu.is_empty()
            && self.late_in_flight == 0
            && self.additions.is_empty()
    }

    /// Begins the cycle with the units that come before the LSU.
    pub fn write_back_early(&mut self) -> Ports {
        let mut ports = std::mem::take(&mut self.alus);
        if !self.fpu.is_empty() {
            let left = self.fpu.output().is_some_and(|output| claim_own(&mut ports, output));
            self.fpu.advance(left);
        }
        ports
    }

    /// Then the units that come after it.
    pub fn write_back_late(&mut self, ports: &mut Ports) {
        if self.late_in_flight > 0 {
            self.write_back_pipelines(ports);
        }
        if !self.additions.is_empty() {
            self.additions.write_back(&mut ports[Path::Vector as usize]);
        }
    }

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

        claim_own(&mut self.multiplier_outputs, &mut self.multiplier[MULTIPLIER_STAGES - 1]);
        advance(&mut self.multiplier);
    }

    /// Ends the cycle. Unlike the pipelines, the SFU takes nothing in the cycle in which its instruction moves on.
    pub fn advance_sfu(&mut self) {
        match &mut self.dividing {
            Some((quotient, 0)) if self.sfu_outputs[quotient.port()].is_none() => {
                self.sfu_outputs[quotient.port()] = Some(*quotient);
                self.dividing = None;
            }
            Some((_, cycles_left)) => *cycles_left = cycles_left.saturating_sub(1),
            None => {}
        }
    }

    #[inline]
    pub fn takes(&self, unit: Unit) -> bool {
        match unit {
            // `CSRexe` has a queue for each port, and takes nothing while either is full.
            Unit::Csr | Unit::Addition(Addition::VectorCsr) => {
                self.csr.is_none() && self.additions.takes(Addition::VectorCsr)
            }
            Unit::Multiplier => self.multiplier[0].is_none(),
            Unit::Fpu(pipe) => self.fpu.takes(pipe),
            Unit::Sfu => self.dividing.is_none(),
            Unit::Tensor => self.tensor[0].is_none(),
            Unit::Addition(addition) => self.additions.takes(addition),
            _ => true,
        }
    }

    /// Does nothing for an instruction that has no result, or whose result comes from the LSU, the SFU or an addition.
    #[inline]
    pub fn start(&mut self, unit: Unit, completion: Completion) {
        let input = match unit {
            Unit::Alu | Unit::Fence | Unit::Jump => return self.alus[0] = Some(completion),
            Unit::VectorAlu => return self.alus[1] = Some(completion),
            Unit::Fpu(pipe) => return self.fpu.start(pipe, completion),
            Unit::Csr => &mut self.csr,
            Unit::Multiplier => &mut self.multiplier[0],
            Unit::Tensor => &mut self.tensor[0],
            Unit::Branch | Unit::WarpScheduler | Unit::Sfu | Unit::Lsu | Unit::VectorBranch | Unit::Join => return,
            Unit::Addition(_) => return,
        };
        *input = Some(completion);
        self.late_in_flight += 1;
        self.tensor_in_flight += u32::from(unit == Unit::Tensor);
    }

    /// The passes begin in the next cycle.
    pub fn start_sfu(&mut self, completion: Completion, pass_cycles: u32) {
        self.dividing = Some((completion, 1 + pass_cycles));
        self.late_in_flight += 1;
    }
}
