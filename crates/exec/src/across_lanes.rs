//! The instructions in which a lane's result comes from other lanes' operands: shuffles and `mma`.

use super::lanes::{Lanes, lanes_in};
use super::stop::Trap;
use super::warp::{REGISTERS, Warp};
use ventus_isa::{Instruction, Matrix, Mma, Operand, ShuffleKind};

/// No matrix has more rows or columns.
const SIDE: usize = 16;

pub(super) fn shuffle(warp: &mut Warp, instruction: &Instruction, kind: ShuffleKind) {
    let (values, immediate) = (warp.read_lanes(instruction.sources[0]), warp.read(instruction.sources[1], 0));
    for lane in lanes_in(warp.mask()) {
        warp.write(instruction.destination, lane, values[kind.source(lane, immediate, warp.mask())]);
    }
}

/// Adds the products to C in f32 with k ascending, and rounds an f16 result once, at the end. Spike does the same.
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
        for (factor, row_of_b) in factors.iter().zip(&b).take(mma.a.columns) {
            for (sum, term) in sums.iter_mut().zip(row_of_b) {
                *sum += factor * term;
            }
        }
    }
    let Matrix { columns, format, .. } = mma.c;
    let words = warp.v[firsts[2]..][..mma.c.registers()].iter_mut().flat_map(|register| register.iter_mut());
    for (word, first) in words.zip((0..).step_by(format.per_word())) {
        *word = format.word(|part| d[first / columns][first % columns + part]);
    }
    Ok(())
}

fn unpack(matrix: Matrix, registers: &[Lanes]) -> [[f32; SIDE]; SIDE] {
    let mut values = [[0.0; SIDE]; SIDE];
    for (row, values) in values.iter_mut().enumerate().take(matrix.rows) {
        for (column, value) in values.iter_mut().enumerate().take(matrix.columns) {
            let [register, lane, part] = matrix.place(row, column);
            *value = matrix.format.value(registers[register][lane], part);
        }
    }
    values
}
