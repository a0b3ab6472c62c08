//! `mma` takes each matrix in consecutive registers. The allocator tries to keep its values so; a matrix that is not
//! is copied to registers that are held free at every `mma`.

use super::listing::Listing;
use super::moves;
use super::registers::{Location, VECTOR_REGISTERS};
use ventus_isa::{Mma, Operand, Row};

/// For A, B and C.
const STAGES: [u8; 3] = [VECTOR_REGISTERS - 16, VECTOR_REGISTERS - 12, VECTOR_REGISTERS - 8];

pub fn staging_registers() -> impl Iterator<Item = Location> {
    (STAGES[0]..VECTOR_REGISTERS).map(Location::Vector)
}

/// An `mma`'s operands, as those of A, B and C.
pub fn matrices<'a, T>(row: &Row, operands: &'a [T]) -> [&'a [T]; 3] {
    let mma = Mma::of(row.bits);
    let (a, rest) = operands.split_at(mma.a.registers());
    let (b, c) = rest.split_at(mma.b.registers());
    [a, b, c]
}

fn window(first: u8) -> impl Iterator<Item = Option<Location>> {
    (first..).map(|number| Some(Location::Vector(number)))
}

fn first_if_consecutive(places: &[Option<Location>]) -> Option<u8> {
    let Some(Location::Vector(first)) = places[0] else { return None };
    places.iter().copied().eq(window(first).take(places.len())).then_some(first)
}

impl Listing {
    /// No result shares a register with A or B.
    pub fn mma(&mut self, row: &Row, results: &[Option<Location>], operands: &[Option<Location>]) {
        let sources @ [a, b, _] = matrices(row, operands);
        let firsts = [(a, STAGES[0]), (b, STAGES[1]), (results, STAGES[2])]
            .map(|(places, stage)| first_if_consecutive(places).unwrap_or(stage));
        let copies = firsts.into_iter().zip(sources).flat_map(|(first, places)| window(first).zip(places.to_vec()));
        self.copy_at_once(moves::needed(copies));
        self.push(row, Operand::Vector(firsts[2]), &firsts.map(Operand::Vector));
        self.written.extend(window(firsts[2]).take(results.len()).flatten());
        self.copy_at_once(moves::needed(results.iter().copied().zip(window(firsts[2]))));
    }
}
