//! The instructions in which a lane's result comes from other lanes' operands: shuffles and `mma`.

use super::lanes::{Lanes, lanes_in};
use super::stop::Trap;
use super::warp::{REGISTERS, Warp};
use crate::isa::{Format, Instruction, Matrix, Mma, Operand, ShuffleKind};

/// No matrix has more rows or columns.
const SIDE: usize = 16;

impl ShuffleKind {
    /// The lane that `lane` reads: itself, if the one that it names is not among the `active`.
    #[inline(always)]
    pub fn source(self, lane: usize, immediate: u32, active: u32) -> usize {
        let (own, amount) = (lane as u32, immediate & 31);
        let named = match self {
            Self::Index => amount,
            Self::Up => own.wrapping_sub(amount),
            Self::Down => own + amount,
            Self::Butterfly => own ^ amount,
        };
        if named < u32::BITS && active >> named & 1 == 1 { named as usize } else { lane }
    }
}

pub(super) fn shuffle(warp: &mut Warp, instruction: &Instruction, kind: ShuffleKind) {
    let (values, immediate) = (warp.read_lanes(instruction.sources[0]), warp.read(instruction.sources[1], 0));
    for lane in lanes_in(warp.mask()) {
        warp.write(instruction.destination, lane, values[kind.source(lane, immediate, warp.mask())]);
    }
}

/// As in Spike: products are added to C in f32 with k ascending, and an f16 result is rounded once, at the end.
pub(super) fn mma(warp: &mut Warp, instruction: &Instruction) -> Result<(), Trap> {
    if warp.active_count() as usize != Mma::LANES {
        return Err(Trap::MmaLacksLanes { active: warp.active_count(), lanes: warp.place.lanes });
    }
    let mma = Mma::of(instruction.word);
    let firsts = instruction.sources.map(|source| match source {
        Operand::Vector(register) => usize::from(register),
        _ => unreachable!("the rows of mma have three vector sources"),
    });
    if let Some((first, count)) = firsts.into_iter().zip(mma.windows()).find(|(first, count)| first + count > REGISTERS)
    {
        return Err(Trap::MmaPastRegisters { first: first as u32, count: count as u32 });
    }
    let [a, b, mut d] = [0, 1, 2].map(|source| unpack(mma.sources()[source], &warp.v[firsts[source]..]));
    for (sums, factors) in d.iter_mut().zip(&a).take(mma.c.rows) {
        // A copy stays in the host's registers.
        let mut row = *sums;
        for (factor, terms) in factors.iter().zip(&b).take(mma.a.columns) {
            row = std::array::from_fn(|column| row[column] + factor * terms[column]);
        }
        *sums = row;
    }
    let Matrix { rows, columns, format, .. } = mma.c;
    let mut elements = [0.0; SIDE * SIDE];
    elements.chunks_mut(columns).zip(&d).take(rows).for_each(|(row, sums)| row.copy_from_slice(&sums[..columns]));
    let registers = &mut warp.v[firsts[2]..][..mma.c.registers()];
    for (register, values) in registers.iter_mut().zip(elements.chunks(Mma::LANES * format.per_word())) {
        *register = match format {
            Format::F16 => Lanes::from_fn(|lane| Format::F16.word(|part| values[2 * lane + part])),
            _ => Lanes::from_fn(|lane| Format::F32.word(|_| values[lane])),
        };
    }
    Ok(())
}

fn unpack(matrix: Matrix, registers: &[Lanes]) -> [[f32; SIDE]; SIDE] {
    let (registers, mut elements) = (&registers[..matrix.registers()], [0.0; SIDE * SIDE]);
    // Each call is compiled for its format, and so runs on the host's vectors.
    match matrix.format {
        Format::F32 => widen_all(Format::F32, registers, &mut elements),
        Format::Tf32 => widen_all(Format::Tf32, registers, &mut elements),
        Format::F16 => widen_all(Format::F16, registers, &mut elements),
        Format::Bf16 => widen_all(Format::Bf16, registers, &mut elements),
    }
    let mut values = [[0.0; SIDE]; SIDE];
    if matrix.by_columns {
        for (column, elements) in elements.chunks(matrix.rows).enumerate().take(matrix.columns) {
            values.iter_mut().zip(elements).for_each(|(row, &element)| row[column] = element);
        }
    } else {
        for (row, elements) in values.iter_mut().zip(elements.chunks(matrix.columns)) {
            row[..matrix.columns].copy_from_slice(elements);
        }
    }
    values
}

#[inline(always)]
fn widen_all(format: Format, registers: &[Lanes], elements: &mut [f32]) {
    for (register, elements) in registers.iter().zip(elements.chunks_exact_mut(Mma::LANES * format.per_word())) {
        for (&word, parts) in register.iter().zip(elements.chunks_exact_mut(format.per_word())) {
            for (part, element) in parts.iter_mut().enumerate() {
                *element = format.value(word, part);
            }
        }
    }
}
