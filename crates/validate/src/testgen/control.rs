//! Branches, loops and calls that always end, and divergence that always reconverges.

use ventus_isa::{Field, Meaning, Row};

use super::frame::{v, x};
use super::generator::{Generator, Nesting};
use super::program::{Label, Node, Op, Part, op};

const START: Label = 0;
const OTHER: Label = 1;
const END: Label = 2;
const BASE: Label = 3;

impl Nesting {
    /// Returns the nesting one level further in, unless the registers for nesting have run out.
    fn inner(self, is_uniform: bool) -> Option<Self> {
        (self.depth < x::BY_DEPTH.len())
            .then_some(Self { depth: self.depth + 1, is_uniform: self.is_uniform && is_uniform })
    }
}

fn targeted(op: Op, to: Label) -> Part {
    Part::Targeted { op, to, from: None }
}

fn jump(to: Label) -> Part {
    targeted(op("jal", &[0, 0]), to)
}

fn reconverge_at_end() -> [Part; 3] {
    let [t, _] = x::TEMPORARY;
    [
        Part::Label(BASE),
        Part::Op(op("auipc", &[t, 0])),
        Part::Targeted { op: op("setrpc", &[0, t, 0]), to: END, from: Some(BASE) },
    ]
}

impl Generator<'_> {
    pub fn short_body(&mut self, nesting: Nesting) -> Vec<Node> {
        let rows = self.random.u32(1..5);
        self.body(rows, nesting)
    }

    /// A scalar branch over a body.
    pub fn skip(&mut self, row: &'static Row, nesting: Nesting) -> Vec<Node> {
        let Some(inner) = nesting.inner(false) else { return Vec::new() };
        let parts = vec![targeted(self.random_op(row), END), Part::Body(self.short_body(inner)), Part::Label(END)];
        self.node(parts)
    }

    pub fn counted_loop(&mut self, nesting: Nesting) -> Vec<Node> {
        let Some(inner) = nesting.inner(true) else { return Vec::new() };
        let counter = x::BY_DEPTH[nesting.depth];
        let parts = vec![
            Part::Op(op("addi", &[counter, 0, self.random.u32(2..4)])),
            Part::Label(START),
            Part::Body(self.short_body(inner)),
            Part::Op(op("addi", &[counter, counter, u32::MAX])),
            targeted(op("bne", &[counter, 0, 0]), START),
        ];
        self.node(parts)
    }

    pub fn call(&mut self, nesting: Nesting) -> Vec<Node> {
        let Some(inner) = nesting.inner(true) else { return Vec::new() };
        let link = x::BY_DEPTH[nesting.depth];
        let parts = vec![
            targeted(op("jal", &[link, 0]), START),
            jump(END),
            Part::Label(START),
            Part::Body(self.short_body(inner)),
            Part::Op(op("jalr", &[self.register(Field::Rd, false), 0, link])),
            Part::Label(END),
        ];
        self.node(parts)
    }

    /// An `if` with an `else`, each filled by `fill`.
    pub fn divergence(
        &mut self,
        row: &'static Row,
        nesting: Nesting,
        mut fill: impl FnMut(&mut Self, Nesting) -> Vec<Node>,
    ) -> Vec<Node> {
        let Some(inner) = nesting.inner(false) else { return Vec::new() };
        let (mut parts, mut branch) = (Vec::new(), self.random_op(row));
        // Whole words are seldom equal.
        if self.random.u8(..3) > 0 {
            parts.extend([0, 1].map(|temporary| Part::Op(self.few_bits(temporary, 3))));
            branch.values[..2].copy_from_slice(&v::TEMPORARY);
        }
        parts.extend(reconverge_at_end());
        parts.extend([targeted(branch, OTHER), Part::Body(fill(self, inner))]);
        match self.random.u8(..3) {
            0 => parts.push(Part::Label(OTHER)),
            _ => parts.extend([jump(END), Part::Label(OTHER), Part::Body(fill(self, inner))]),
        }
        parts.extend([Part::Label(END), Part::Op(op("join", &[]))]);
        self.node(parts)
    }

    pub fn nested_divergence(&mut self, levels: u32, nesting: Nesting) -> Vec<Node> {
        let branch = self.any_row(|meaning| matches!(meaning, Meaning::SimtBranch(_)));
        let (Some(row), 1..) = (branch, levels) else {
            let row = self.any_row(|meaning| matches!(meaning, Meaning::Int(_)));
            let ops = row.map(|row| Part::Op(self.random_op(row)));
            return self.node(ops.into_iter().collect());
        };
        self.divergence(row, nesting, |generator, inner| generator.nested_divergence(levels - 1, inner))
    }

    /// Makes a loop in which each lane goes round up to three times.
    pub fn divergent_loop(&mut self, nesting: Nesting) -> Vec<Node> {
        let Some(inner) = nesting.inner(false) else { return Vec::new() };
        let counter = v::BY_DEPTH[nesting.depth];
        let mut parts = vec![
            Part::Op(op("vand.vi", &[counter, self.register(Field::Vs2, false), 3])),
            Part::Label(START),
            Part::Body(self.short_body(inner)),
            Part::Op(op("vadd.vi", &[counter, counter, u32::MAX])),
        ];
        parts.extend(reconverge_at_end());
        parts.extend([
            targeted(op("vblt", &[v::ZERO, counter, 0]), START),
            Part::Label(END),
            Part::Op(op("join", &[])),
        ]);
        self.node(parts)
    }
}
