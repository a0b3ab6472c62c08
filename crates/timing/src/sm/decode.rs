//! What the pipeline needs to know of an instruction (`DecodeUnit.scala`): its unit and its registers.

use super::banks::{ReadsByBank, reads_by_bank};
use super::completion::Completion;
use super::extension_units::ExtensionUnit;
use super::register::Register;
use crate::detail::Path;
use ventus_isa::{Field, FloatOp, Instruction, Meaning};

/// Where an instruction goes (`issue.scala`).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Unit {
    Alu,
    Fence,
    Branch,
    Jump,
    Csr,
    WarpScheduler,
    VectorAlu,
    Multiplier,
    Fpu(FpuPipe),
    Sfu,
    Tensor,
    Lsu,
    VectorBranch,
    Join,
    Extension(ExtensionUnit),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FpuPipe {
    Add,
    Multiply,
    Fused,
    Compare,
    Move,
    ToInteger,
    FromInteger,
}

impl Unit {
    /// The path that issues to this unit. Scalar loads, stores, multiplies, divides and floats take the vector path.
    fn path(self) -> Path {
        use Unit::*;
        if matches!(self, Alu | Fence | Branch | Jump | Csr | WarpScheduler | Extension(self::ExtensionUnit::VectorCsr))
        {
            Path::Scalar
        } else {
            Path::Vector
        }
    }

    /// Whether an instruction for this unit changes the flow of control, so that its warp issues nothing more until it
    /// is resolved.
    fn steers(self) -> bool {
        matches!(self, Self::Branch | Self::Jump | Self::WarpScheduler | Self::VectorBranch | Self::Join)
    }

    fn of(instruction: &Instruction) -> Self {
        if let Some(extension) = ExtensionUnit::of(instruction.meaning()) {
            return Self::Extension(extension);
        }
        match (instruction.row.unit, instruction.meaning()) {
            (ventus_isa::Unit::ScalarAlu, Meaning::Fence) => Self::Fence,
            (ventus_isa::Unit::ScalarAlu, Meaning::Branch(_)) => Self::Branch,
            (ventus_isa::Unit::ScalarAlu, Meaning::Jump) => Self::Jump,
            (ventus_isa::Unit::ScalarAlu | ventus_isa::Unit::Decoder, _) => Self::Alu,
            (ventus_isa::Unit::Csr, _) => Self::Csr,
            (ventus_isa::Unit::WarpScheduler, _) => Self::WarpScheduler,
            // The RTL's vector ALU cannot reach a scalar register. The nearest thing that can stands in for it.
            (ventus_isa::Unit::VectorAlu, Meaning::Extract) => Self::Fpu(FpuPipe::Move),
            (ventus_isa::Unit::VectorAlu, _) => Self::VectorAlu,
            (ventus_isa::Unit::Multiplier, _) => Self::Multiplier,
            (ventus_isa::Unit::Fpu, meaning) => Self::Fpu(FpuPipe::of(meaning)),
            (ventus_isa::Unit::Sfu, _) => Self::Sfu,
            (ventus_isa::Unit::Tensor, _) => Self::Tensor,
            (ventus_isa::Unit::Lsu, _) => Self::Lsu,
            (ventus_isa::Unit::Simt, Meaning::Join) => Self::Join,
            (ventus_isa::Unit::Simt, _) => Self::VectorBranch,
        }
    }
}

impl FpuPipe {
    fn of(meaning: Meaning) -> Self {
        use FloatOp::*;
        match meaning {
            Meaning::Float(Add | Sub) => Self::Add,
            Meaning::Float(Mul) => Self::Multiply,
            Meaning::Float(MulAdd | MulSub | NegMulAdd | NegMulSub) => Self::Fused,
            Meaning::Float(Min | Max | Eq | Ne | Lt | Le) => Self::Compare,
            Meaning::Float(ToI32 | ToU32 | TruncateI32 | TruncateU32) => Self::ToInteger,
            Meaning::Float(FromI32 | FromU32) => Self::FromInteger,
            _ => Self::Move,
        }
    }
}

/// An instruction as the pipeline sees it. It fills exactly one line of the host's cache.
#[derive(Debug, Clone, Copy)]
#[repr(align(64))]
pub struct Op {
    pub unit: Unit,
    pub path: Path,
    pub steers: bool,
    /// This is false for the stale op that an empty instruction buffer goes on showing.
    pub is_real: bool,
    /// Whether nothing real follows it in its fetched block.
    pub ends_block: bool,
    /// The register that it reads at each of the collector's three operand positions.
    pub reads: [Register; 3],
    pub reads_by_bank: ReadsByBank,
    pub write: Register,
    /// For an `mma`, the number of registers that follow each of `reads`. The third matrix is also the one that it
    /// writes.
    pub extra_registers: [u8; 3],
    pub has_matrices: bool,
    pub completion: Completion,
}

impl Op {
    /// An op that does nothing. A cleared instruction buffer, a prefix and an undefined word all decode as this.
    pub fn blank(pc: u32) -> Self {
        Self {
            unit: Unit::Alu,
            path: Path::Scalar,
            steers: false,
            is_real: true,
            ends_block: false,
            reads: [Register::NONE; 3],
            reads_by_bank: ReadsByBank::default(),
            write: Register::NONE,
            extra_registers: [0; 3],
            has_matrices: false,
            completion: Completion::new(pc, Register::NONE, 0),
        }
    }

    pub fn stale(self) -> Self {
        Self { is_real: false, ends_block: true, ..self }
    }

    pub fn pc(&self) -> u32 {
        self.completion.pc()
    }

    pub fn new(pc: u32, instruction: &Instruction, register_banks: u32) -> Self {
        let (unit, meaning) = (Unit::of(instruction), instruction.meaning());
        let mut reads = [Register::NONE; 3];
        for (index, (&field, operand)) in instruction.row.sources.iter().zip(instruction.sources).enumerate() {
            let stored_data = index == 2 && meaning.accesses_memory();
            let position = match field {
                Field::Rs1 | Field::Vs1 if meaning != Meaning::Jump => 0,
                Field::Rs2 | Field::Vs2 if !stored_data => 1,
                _ => 2,
            };
            if Register::of(operand) != Register::NONE {
                reads[position] = Register::of(operand);
            }
        }
        // The RTL reads the field that marks these as unsigned as if it named a register.
        if matches!(meaning, Meaning::Float(FloatOp::ToU32 | FloatOp::FromU32)) && !instruction.is_vector() {
            reads[1] = Register::of(instruction.operand(Field::Rs2));
        }
        // The RTL hangs on a masked instruction. Here v0 is one more operand, if there is a position for it.
        if (instruction.masked || meaning == Meaning::Merge) && reads[2] == Register::NONE {
            reads[2] = Register::V0;
        }
        let mut write = Register::of(instruction.destination);
        // The RTL decodes `csrr.v` as `csrrs`: it collects rs1, and nothing waits for its vector.
        if meaning == Meaning::VectorCsr {
            (reads[0], write) = (Register::of(instruction.operand(Field::Rs1)), Register::NONE);
        }
        let extra_registers =
            instruction.mma().map_or([0; 3], |mma| mma.sources().map(|matrix| matrix.registers() as u8 - 1));
        Self {
            unit,
            path: unit.path(),
            steers: unit.steers(),
            reads,
            reads_by_bank: reads_by_bank(reads, register_banks),
            write,
            extra_registers,
            has_matrices: extra_registers != [0; 3],
            completion: Completion::new(pc, Register::of(instruction.destination), extra_registers[2]),
            ..Self::blank(pc)
        }
    }
}
