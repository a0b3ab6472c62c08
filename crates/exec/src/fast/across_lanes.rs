//! Handlers for shuffles and `mma`.

use super::op::{Op, OpHandler};
use super::simd::{Handler, Level, Outcome, Simd};
use crate::bus::Spaces;
use crate::lanes::{Lanes, MAX_LANES};
use crate::warp::{REGISTERS, Warp};
use ventus_isa::{Format, Matrix, Meaning, Mma};

/// The most rows or columns that a matrix can have.
const SIDE: usize = 16;

type Elements = [f32; SIDE * SIDE];

pub(super) fn shuffle(simd: Simd) -> OpHandler {
    simd.dispatch::<Shuffle, _>()
}

pub(super) fn mma(simd: Simd) -> OpHandler {
    simd.dispatch::<MatrixProduct, _>()
}

struct Shuffle;

impl Handler<Op> for Shuffle {
    #[inline(always)]
    fn run<L: Level>(op: &Op, warp: &mut Warp, _: &mut Spaces) -> Outcome {
        let Meaning::Shuffle(kind) = op.instruction.meaning() else { return Outcome::Declined };
        let (sources, values) =
            (Lanes::from_fn(|lane| kind.source(lane, op.constants[1], warp.mask()) as u32), op.vector(0, warp));
        op.write_lanes(warp, Lanes::from_fn(|lane| values[sources[lane] as usize % MAX_LANES]))
    }
}

struct MatrixProduct;

impl Handler<Op> for MatrixProduct {
    #[inline(always)]
    fn run<L: Level>(op: &Op, warp: &mut Warp, _: &mut Spaces) -> Outcome {
        let (mma, firsts) = (Mma::of(op.instruction.word), op.registers.map(usize::from));
        if warp.mask() != u32::MAX || firsts.iter().zip(mma.windows()).any(|(first, count)| first + count > REGISTERS) {
            return Outcome::Declined;
        }
        let (a, stored_b) = (widen(mma.a, &warp.v[firsts[0]..]), widen(mma.b, &warp.v[firsts[1]..]));
        let mut d = widen(mma.c, &warp.v[firsts[2]..]);
        let b = if mma.b.by_columns { &transpose(&stored_b, mma.b) } else { &stored_b };
        match mma.c.columns {
            SIDE => accumulate::<SIDE>(&mut d, &a, b, mma.a),
            _ => accumulate::<{ SIDE / 2 }>(&mut d, &a, b, mma.a),
        }
        for (index, register) in warp.v[firsts[2]..][..mma.c.registers()].iter_mut().enumerate() {
            *register = match mma.c.format {
                Format::F16 => narrow(Format::F16, &d[2 * MAX_LANES * index..]),
                _ => narrow(Format::F32, &d[MAX_LANES * index..]),
            };
        }
        Outcome::Next
    }
}

/// Returns a matrix's elements as f32s, in the order in which they are stored. Each arm of the match compiles to a loop
/// of its own for one format.
#[inline(always)]
fn widen(matrix: Matrix, registers: &[Lanes]) -> Elements {
    let (mut elements, registers) = ([0.0; SIDE * SIDE], &registers[..matrix.registers()]);
    match matrix.format {
        Format::F32 => widen_from(Format::F32, registers, &mut elements),
        Format::Tf32 => widen_from(Format::Tf32, registers, &mut elements),
        Format::F16 => widen_from(Format::F16, registers, &mut elements),
        Format::Bf16 => widen_from(Format::Bf16, registers, &mut elements),
    }
    elements
}

#[inline(always)]
fn widen_from(format: Format, registers: &[Lanes], elements: &mut Elements) {
    let parts = format.per_word();
    for (register, elements) in registers.iter().zip(elements.chunks_exact_mut(MAX_LANES * parts)) {
        for lane in 0..MAX_LANES {
            for part in 0..parts {
                elements[parts * lane + part] = format.value(register[lane], part);
            }
        }
    }
}

#[inline(always)]
fn narrow(format: Format, elements: &[f32]) -> Lanes {
    let elements = &elements[..MAX_LANES * format.per_word()];
    Lanes::from_fn(
        #[inline(always)]
        |lane| format.word(|part| elements[format.per_word() * lane + part]),
    )
}

#[inline(always)]
fn transpose(by_columns: &Elements, Matrix { rows, columns, .. }: Matrix) -> Elements {
    let mut by_rows = [0.0; SIDE * SIDE];
    for (row, elements) in by_rows.chunks_exact_mut(columns).take(rows).enumerate() {
        for (column, element) in elements.iter_mut().enumerate() {
            *element = by_columns[(column * rows + row) % (SIDE * SIDE)];
        }
    }
    by_rows
}

/// Adds the product of `a` and `b` to `d`. Each sum depends on the one before, so eight rows are computed side by side.
#[inline(always)]
fn accumulate<const COLUMNS: usize>(d: &mut Elements, a: &Elements, b: &Elements, shape: Matrix) {
    const ROWS: usize = SIDE / 2;
    let (row_step, k_step) = if shape.by_columns { (1, shape.rows) } else { (shape.columns, 1) };
    let bands = d.as_chunks_mut::<COLUMNS>().0.as_chunks_mut::<ROWS>().0;
    for (band, stored) in bands.iter_mut().take(shape.rows / ROWS).enumerate() {
        let mut sums = *stored;
        for (k, terms) in b.as_chunks::<COLUMNS>().0.iter().take(shape.columns).enumerate() {
            for (row, sums) in sums.iter_mut().enumerate() {
                let factor = a[((band * ROWS + row) * row_step + k * k_step) % (SIDE * SIDE)];
                for column in 0..COLUMNS {
                    sums[column] += factor * terms[column];
                }
            }
        }
        *stored = sums;
    }
}
