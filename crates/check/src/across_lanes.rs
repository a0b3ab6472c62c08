//! Follows undefined values through the instructions that move them between lanes.

use ventus_exec::{Lanes, Warp};
use ventus_isa::{Instruction, Mma, Operand, ShuffleKind};

use crate::values::{UndefinedValue, Values, scramble};

impl Values {
    pub fn shuffle(&mut self, instruction: &Instruction, kind: ShuffleKind, warp: &Warp) {
        let ([source, amount, _], lanes) = (instruction.sources, warp.mask());
        if self.undefined_in(&[source]) & lanes == 0 {
            return self.define(instruction.destination, lanes);
        }
        let from = |lane| kind.source(lane, warp.read(amount, 0), lanes);
        let value = UndefinedValue {
            flips: Lanes::from_fn(|lane| self.flips(source, from(lane))),
            padding: 0,
            origin: self.origin(&[source], lanes),
        };
        self.write(instruction.destination, lanes, &value);
    }

    /// Follows each element by itself, since the edge of a tile often holds undefined values whose results are never
    /// stored.
    pub fn mma(&mut self, instruction: &Instruction) {
        if instruction.reads().all(|register| self.undefined_in(&[register]) == 0) {
            return;
        }
        let mma = Mma::of(instruction.word);
        let is_undefined = |source: usize, row, column| {
            let matrix = mma.sources()[source];
            let [register, lane, part] = matrix.place(row, column);
            let register = instruction.sources[source].and_following(matrix.registers()).nth(register);
            register.is_some_and(|it| self.flips(it, lane) & bits_of(part, matrix.format.per_word()) != 0)
        };
        let mut flips = vec![Lanes::ZERO; mma.c.registers()];
        for (row, column) in (0..mma.c.rows).flat_map(|row| (0..mma.c.columns).map(move |column| (row, column))) {
            let has_undefined_term = (0..mma.a.columns).any(|k| is_undefined(0, row, k) || is_undefined(1, k, column));
            if has_undefined_term || is_undefined(2, row, column) {
                let [register, lane, part] = mma.c.place(row, column);
                flips[register][lane] |= scramble(register as u32) & bits_of(part, mma.c.format.per_word());
            }
        }
        let origin = self.origin(&instruction.reads().collect::<Vec<Operand>>(), u32::MAX);
        for (register, flips) in instruction.destinations().zip(flips) {
            self.write(register, u32::MAX, &UndefinedValue { flips, padding: 0, origin });
        }
    }
}

fn bits_of(part: usize, parts: usize) -> u32 {
    if parts == 1 { u32::MAX } else { 0xffff << (16 * part) }
}
