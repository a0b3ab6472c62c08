//! Finds and encodes instructions in the tables of `isa/`. Only rows that upstream's RTL gets right are offered.

use ventus_isa::{Field, Meaning, Operand, ROWS, Row, RtlSupport, Unit};
use ventus_machine::{Revision, RtlFault};

/// The rows with this meaning that act in each lane, or once for the warp. Each has its index.
pub fn rows(meaning: Meaning, in_lanes: bool) -> impl Iterator<Item = (usize, &'static Row)> {
    let has_no_substitute = matches!(meaning, Meaning::Atomic(_) | Meaning::LoadReserved | Meaning::StoreConditional);
    ROWS.iter().enumerate().filter(move |(_, row)| {
        row.meaning == meaning
            && (row.rtl == RtlSupport::Right || has_no_substitute)
            && row.sources.iter().chain([&row.destination]).any(|field| field.is_vector_register()) == in_lanes
            // Spike takes these for operations on packed masks.
            && !row.name.ends_with(".mm")
    })
}

pub fn index_of(name: &str) -> usize {
    ROWS.iter().position(|row| row.name == name).expect("the compiler names only rows of the tables")
}

/// Whether the destination must be among the first 32 registers. The FPU of 2025 and Spike's CSRs ignore a prefix.
pub fn drops_destination_prefix(row: &Row, revision: Revision) -> bool {
    row.unit == Unit::Csr || row.unit == Unit::Fpu && RtlFault::FpuDropsPrefix.affects(revision)
}

/// Likewise for a scalar source, whose prefix the RTL or Spike ignores if it is a float.
pub fn drops_scalar_prefix(row: &Row) -> bool {
    matches!(row.meaning, Meaning::Float(_))
}

/// Whether an immediate field holds the constant, with the same meaning on all of upstream's models.
pub fn fits(row: &Row, field: Field, constant: u32) -> bool {
    let is_vector_arithmetic = matches!(row.meaning, Meaning::Int(_)) && row.destination == Field::Vd;
    let is_doubtful = match field {
        Field::Imm12 => is_vector_arithmetic && (constant as i32) < 0,
        Field::Uimm5 => row.name.starts_with("vms") && constant >= 16,
        _ => false,
    };
    field.value_bits() > 0 && field.extract(field.insert(constant)) == constant && !is_doubtful
}

/// The instruction's word, after the prefix that its registers may need.
pub fn encode(row: &Row, destination: Operand, sources: &[Operand]) -> Vec<u32> {
    let (mut word, mut extension) = (row.bits, 0);
    // Unmasked, with the rounding mode of `frm`, and ordering everything.
    for field in [Field::Vm, Field::Rm, Field::Predecessors, Field::Successors] {
        word |= if row.has(field) { field.insert(u32::MAX) } else { 0 };
    }
    for (field, operand) in row.sources.into_iter().zip(sources.iter().copied()).chain([(row.destination, destination)])
    {
        match operand {
            Operand::Scalar(number) | Operand::Vector(number) => {
                let position = match field {
                    // The RTL extends a store's data as a destination, and Spike as a third source.
                    Field::Vd if row.destination == Field::None => 0o1001,
                    Field::Rd | Field::Vd => 0o1,
                    Field::Rs1 | Field::Vs1 => 0o10,
                    Field::Rs2 | Field::Vs2 => 0o100,
                    _ => 0o1000,
                };
                word |= field.insert(number.into());
                extension |= u32::from(number >> 5) * position;
            }
            Operand::Immediate(value) => word |= field.insert(value),
            _ => {}
        }
    }
    let prefix = (extension != 0).then(|| ROWS[index_of("regext")].bits | Field::Uimm12.insert(extension));
    prefix.into_iter().chain([word]).collect()
}
