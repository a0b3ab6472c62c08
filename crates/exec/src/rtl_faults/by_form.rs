//! The faults that an instruction meets whatever values it has.

use ventus_isa::{Field, FloatOp, Instruction, Meaning, Operand, RtlSupport, Unit, csr};
use ventus_machine::{Revision, RtlFault};

const ZERO: Operand = Operand::Scalar(0);

/// Returns the gravest fault that this revision has with the instruction.
pub(super) fn by_form(instruction: &Instruction, revision: Revision) -> Option<RtlFault> {
    use RtlFault::*;
    let Instruction { row, destination, sources, .. } = *instruction;
    let fault = match (row.meaning, sources) {
        (Meaning::VectorCsr, [_, Operand::Immediate(number), _]) if !csr::is_per_lane(number) => UniformCsrIntoLanes,
        (Meaning::VectorCsr, _) if destination != Operand::Vector(0) => IdReadAwaitsScalar,
        _ if row.rtl == RtlSupport::Absent && row.needs_2026 => NotYetBuilt,
        _ if row.rtl == RtlSupport::Absent => NotDecoded,
        _ if row.rtl == RtlSupport::Hangs => InstructionHangs,
        _ if instruction.masked => MaskedInstruction,
        _ if row.unit == Unit::Tensor && needs_prefix(destination) => TensorDropsPrefix,
        // Where this one is mended, the instruction may still meet one of the later faults.
        _ if row.unit == Unit::Fpu && needs_prefix(destination) && FpuDropsPrefix.affects(revision) => FpuDropsPrefix,
        (Meaning::Float(FloatOp::Exp), _) => NoExponential,
        (Meaning::SubgroupBarrier, _) => SubgroupBarrier,
        (Meaning::TileMultiply, _) => TileRounding,
        _ if row.rtl == RtlSupport::Wrong => WrongResult,
        (Meaning::Float(_), [_, _, addend @ Operand::Scalar(_)]) if needs_prefix(addend) => AddendDropsPrefix,
        (Meaning::Store(..) | Meaning::Float(_), [_, _, ZERO]) | (Meaning::Jump, [ZERO, ..]) => ZeroRegisterRead,
        (Meaning::SetVectorLength, [ZERO, ..]) if destination != ZERO => VectorLengthFromZero,
        (Meaning::Csr(_), [_, Operand::Immediate(csr::FFLAGS | csr::FCSR), _]) => NoFloatFlags,
        (Meaning::Int(_), [Operand::Vector(_), Operand::Immediate(2048..), _]) if row.has(Field::Imm12) => {
            WideImmediate
        }
        _ => return None,
    };
    fault.affects(revision).then_some(fault)
}

fn needs_prefix(operand: Operand) -> bool {
    matches!(operand, Operand::Scalar(32..) | Operand::Vector(32..))
}
