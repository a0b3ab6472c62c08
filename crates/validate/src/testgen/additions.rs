//! The 2026 instructions that need more than random operands.

use ventus_isa::{Field, Mma, Row, csr};

use super::frame::{load_row, v, x};
use super::generator::Generator;
use super::program::{Op, add_constant, op};

/// A and B start at these registers. No other code uses v8 to v15.
const INPUTS: [u32; 2] = [8, 12];
/// C lies within v0 to v7, and is then folded into this register, since the next `mma` overwrites it.
const RESULT_REGISTERS: u32 = 8;
const CHECKSUM: u32 = 16;
/// This mask clears the top bit of each exponent, whatever the format. One NaN would otherwise spoil a whole row of
/// sums.
const BELOW_TWO: u32 = 0xbfff_bfff;

impl Generator<'_> {
    /// Reads a work-item id in the one way that avoids `RtlFault::IdReadUntracked` and `RtlFault::IdReadAwaitsScalar`.
    pub fn id_read(&mut self, row: &'static Row) -> Vec<Op> {
        let mut read = self.random_op(row);
        read.set(Field::Csr, self.random.u32(csr::GLOBAL_X..=csr::LOCAL_Z));
        if self.repertoire.keeps_known_faults {
            return vec![read];
        }
        read.set(Field::Vd, 0);
        // The first op awaits any earlier result for v0. The last awaits the id, since the CSR unit takes nothing until
        // then.
        vec![op("vadd.vx", &[v::TEMPORARY[0], 0, 0]), read, op("csrrs", &[x::TEMPORARY[0], csr::WARP, 0])]
    }

    /// Loads three matrices and multiplies them. All the warp's lanes must be active.
    pub fn matrix_product(&mut self, row: &'static Row) -> Vec<Op> {
        let (counts, [_, mask]) = (Mma::of(row.bits).sources().map(|matrix| matrix.registers() as u32), x::TEMPORARY);
        let first = self.random.usize(..2);
        let [a, b, c] = [INPUTS[first], INPUTS[1 - first], self.random.u32(..=RESULT_REGISTERS - counts[2])];
        let mut ops = add_constant(mask, 0, BELOW_TWO);
        for register in [a, b, c].into_iter().zip(counts).flat_map(|(first, count)| first..first + count) {
            ops.extend(load_row(register, x::FLOATS, 4 * self.random.u32(..96)));
            ops.push(op("vand.vx", &[register, register, mask]));
        }
        ops.push(op(row.name, &[c, a, b]));
        ops.extend((c..c + counts[2]).map(|result| op("vxor.vv", &[CHECKSUM, CHECKSUM, result])));
        ops
    }
}
