//! Copies between any two places.

use super::forms;
use super::listing::Listing;
use super::registers::Location::{self, Constant, Scalar, Slot, Vector};
use super::registers::{SCALAR_SCRATCH, VECTOR_SCRATCH};
use ventus_isa::{Field, Operand, ROWS};

/// To the first place, from the second.
pub type Move = (Location, Location);

/// The moves that have something to do.
pub fn needed(pairs: impl Iterator<Item = (Option<Location>, Option<Location>)>) -> Vec<Move> {
    pairs.filter_map(|(to, from)| to.zip(from)).filter(|(to, from)| to != from).collect()
}

impl Listing {
    /// It may use the first scalar scratch register, and the first two vector ones. Nothing goes from a vector to a
    /// scalar.
    pub fn copy(&mut self, to: Location, from: Location) {
        let is_small = |constant| forms::fits(&ROWS[forms::index_of("vmv.v.i")], Field::Simm5, constant);
        match (to, from) {
            _ if to == from => {}
            (Scalar(to), Scalar(from)) => self.push_named("addi", Operand::Scalar(to), &[Operand::Scalar(from)]),
            (Scalar(to), Constant(constant)) => self.load_constant(Operand::Scalar(to), constant),
            (Vector(to), Vector(from)) => self.push_named("vadd.vi", Operand::Vector(to), &[Operand::Vector(from)]),
            (Vector(to), Scalar(from)) => self.push_named("vmv.v.x", Operand::Vector(to), &[Operand::Scalar(from)]),
            (Vector(to), Constant(constant)) if is_small(constant) => {
                self.push_named("vmv.v.i", Operand::Vector(to), &[Operand::Immediate(constant)]);
            }
            (Vector(_), Constant(_)) => self.copy_through(Scalar(SCALAR_SCRATCH[0]), to, from),
            (Vector(to), Slot(offset)) => {
                let address = self.slot_address(to, offset);
                self.push_named("vlw.v", Operand::Vector(to), &address);
            }
            (Slot(offset), Vector(from)) if from != VECTOR_SCRATCH[0] => {
                let [base, offset] = self.slot_address(VECTOR_SCRATCH[0], offset);
                self.push_named("vsw.v", Operand::None, &[base, offset, Operand::Vector(from)]);
            }
            (Slot(_), _) => self.copy_through(Vector(VECTOR_SCRATCH[1]), to, from),
            (Scalar(_) | Constant(_), _) => {
                unreachable!("what reads a vector is a vector, and a constant is not written")
            }
        }
    }

    fn copy_through(&mut self, middle: Location, to: Location, from: Location) {
        self.copy(middle, from);
        self.copy(to, middle);
    }

    fn slot_address(&mut self, base: u8, offset: u32) -> [Operand; 2] {
        self.copy(Vector(base), Constant(offset & !1023));
        [Operand::Vector(base), Operand::Immediate(offset & 1023)]
    }

    fn load_constant(&mut self, to: Operand, constant: u32) {
        let upper = constant.wrapping_add(0x800) & !0xfff;
        if upper != 0 {
            self.push_named("lui", to, &[Operand::Immediate(upper)]);
        }
        if upper != constant || upper == 0 {
            self.push_named(
                "addi",
                to,
                &[if upper == 0 { Operand::Scalar(0) } else { to }, Operand::Immediate(constant)],
            );
        }
    }

    /// As if all sources were read before any place is written.
    pub fn copy_at_once(&mut self, mut moves: Vec<Move>) {
        while let Some(&(first, _)) = moves.first() {
            if let Some(ready) = moves.iter().position(|(to, _)| moves.iter().all(|(_, from)| from != to)) {
                let (to, from) = moves.remove(ready);
                self.copy(to, from);
            } else {
                // Only cycles are left, and setting one value aside opens its cycle.
                let aside = if let Scalar(_) = first { Scalar(SCALAR_SCRATCH[2]) } else { Vector(VECTOR_SCRATCH[2]) };
                self.copy(aside, first);
                moves.iter_mut().filter(|(_, from)| *from == first).for_each(|(_, from)| *from = aside);
            }
        }
    }
}
