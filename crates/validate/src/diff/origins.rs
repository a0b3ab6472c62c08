//! Where each of a warp's values came from, and so whether it can be predicted.

use ventus_exec::{MAX_LANES, REGISTERS, lanes_in};
use ventus_isa::{CsrOp, Instruction, Meaning, Operand, csr};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Origin {
    /// The hardware does not clear registers.
    #[default]
    Unknown,
    Computed {
        pc: u32,
        line: u64,
    },
    FromLog {
        pc: u32,
        line: u64,
    },
}

pub struct Origins {
    scalars: [Origin; REGISTERS],
    vectors: Vec<[Origin; MAX_LANES]>,
    written_csrs: Vec<u32>,
    /// On the RTL, a warp inherits the rounding mode of its slot's last one.
    pub rounding_is_known: bool,
}

impl Origins {
    pub fn new(rounding_is_known: bool) -> Self {
        Self { scalars: [Origin::Unknown; REGISTERS], vectors: Vec::new(), written_csrs: Vec::new(), rounding_is_known }
    }

    /// Returns where a register's value came from. It returns `None` for `x0`, and for an operand that is no register.
    pub fn of(&self, operand: Operand, lane: usize) -> Option<Origin> {
        match operand {
            Operand::Scalar(register @ 1..) => Some(self.scalars[usize::from(register)]),
            Operand::Vector(register) => {
                Some(self.vectors.get(usize::from(register)).map_or(Origin::Unknown, |lanes| lanes[lane]))
            }
            _ => None,
        }
    }

    pub fn set(&mut self, operand: Operand, lane: usize, origin: Origin) {
        match operand {
            Operand::Scalar(register) => self.scalars[usize::from(register)] = origin,
            Operand::Vector(register) => {
                let register = usize::from(register);
                self.vectors.resize(self.vectors.len().max(register + 1), [Origin::Unknown; MAX_LANES]);
                self.vectors[register][lane] = origin;
            }
            _ => {}
        }
    }

    /// Returns those of `lanes` in which any of `operands` is unknown.
    pub fn unknown(&self, operands: &[Operand], lanes: u32) -> u32 {
        let is_unknown =
            |&lane: &usize| operands.iter().any(|&operand| self.of(operand, lane) == Some(Origin::Unknown));
        lanes_in(lanes).filter(is_unknown).fold(0, |mask, lane| mask | 1 << lane)
    }

    /// Returns those of `lanes` whose result cannot be predicted from the registers and CSRs.
    pub fn unpredictable(&self, instruction: &Instruction, lanes: u32) -> u32 {
        let all_if = |condition: bool| if condition { lanes } else { 0 };
        let unknown = self.unknown(&instruction.sources, lanes);
        let reads_v0 = instruction.masked || instruction.meaning() == Meaning::Merge;
        all_if(reads_v0 && self.unknown(&[Operand::Vector(0)], 1) != 0)
            | match (instruction.meaning(), instruction.sources) {
                (Meaning::Csr(_), [_, Operand::Immediate(number), _]) => all_if(!self.knows_csr(number)),
                (Meaning::VectorCsr, [_, Operand::Immediate(number), _]) => all_if(!self.knows_csr(number)),
                (Meaning::Shuffle(kind), [_, Operand::Immediate(amount), _]) => {
                    let reads_unknown = |&lane: &usize| unknown >> kind.source(lane, amount, lanes) & 1 == 1;
                    lanes_in(lanes).filter(reads_unknown).fold(0, |mask, lane| mask | 1 << lane)
                }
                (Meaning::Mma, _) => all_if(self.unknown(&instruction.reads().collect::<Vec<_>>(), lanes) != 0),
                (Meaning::Jump, _) => 0,
                (Meaning::Fence, _) => all_if(instruction.destination != Operand::None),
                (Meaning::Extract | Meaning::TileMultiply, _) => all_if(unknown != 0),
                (Meaning::Float(operation), _) => unknown | all_if(operation.rounds() && !self.rounding_is_known),
                _ => unknown,
            }
    }

    fn knows_csr(&self, number: u32) -> bool {
        use csr::*;
        match number {
            // Each of upstream's models gives these its own values, and nothing depends on them.
            MSTATUS | MIE | MIP | MTVEC | VSTART | VL | VTYPE | VLENB | GROUP_TAG => false,
            MSCRATCH | MEPC | MCAUSE | MTVAL | PRINT | RECONVERGENCE => self.written_csrs.contains(&number),
            FRM => self.rounding_is_known,
            _ => true,
        }
    }

    /// Follows a write to a CSR. It must be called before the instruction's destination is set.
    pub fn note_csr_write(&mut self, instruction: &Instruction) {
        let (number, replaces) = match (instruction.meaning(), instruction.sources) {
            (Meaning::Csr(operation), [_, Operand::Immediate(number), _]) => (number, operation == CsrOp::Write),
            (Meaning::SetReconvergence, _) => (csr::RECONVERGENCE, true),
            _ => return,
        };
        let is_known = self.unknown(&instruction.sources, 1) == 0 && (replaces || self.knows_csr(number));
        self.written_csrs.retain(|&written| written != number);
        if is_known {
            self.written_csrs.push(number);
        }
        if number == csr::FRM {
            self.rounding_is_known = is_known;
        }
    }
}
