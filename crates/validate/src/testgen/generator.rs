//! Draws instructions in a shuffled order, and builds a node around each.

use fastrand::Rng;
use ventus_isa::{Addressing, Meaning, Operand, Row};

use super::frame::{Frame, load_row, x};
use super::program::{Node, Op, Part, op};
use super::repertoire::Repertoire;

/// A node has at most this many ops, because `setrpc` reaches 2 KiB and each op may have a prefix.
const MAX_OPS_IN_NODE: usize = 250;

pub struct Generator<'a> {
    pub frame: &'a Frame,
    pub repertoire: &'a Repertoire,
    pub random: Rng,
    /// The registers of the last few instructions, from which hazards are made.
    pub recent: Vec<Operand>,
    undrawn: Vec<&'static Row>,
    left_to_draw: u32,
    next_id: u32,
}

/// Where a node will stand.
#[derive(Debug, Clone, Copy)]
pub struct Nesting {
    pub depth: usize,
    /// Every warp of the group comes here equally often, with all its lanes, so a barrier is safe.
    pub is_uniform: bool,
}

const TOP: Nesting = Nesting { depth: 0, is_uniform: true };

impl<'a> Generator<'a> {
    pub fn new(frame: &'a Frame, repertoire: &'a Repertoire, random: Rng) -> Self {
        Self { frame, repertoire, random, recent: Vec::new(), undrawn: Vec::new(), left_to_draw: 0, next_id: 0 }
    }

    pub fn program(&mut self, length: Option<u32>) -> Vec<Node> {
        self.left_to_draw = length.unwrap_or(self.repertoire.rows.len() as u32);
        let mut nodes = self.body(u32::MAX, TOP);
        if length.is_none() {
            for mut certain in [self.nested_divergence(3, TOP), self.exchange(true), self.exchange(false)] {
                let place = self.random.usize(..=nodes.len());
                nodes.splice(place..place, certain.drain(..));
            }
        }
        nodes
    }

    /// Draws up to `rows` instructions, and puts loads, branches, loops and barriers between them.
    pub fn body(&mut self, rows: u32, nesting: Nesting) -> Vec<Node> {
        let mut nodes = Vec::new();
        for _ in 0..rows {
            let Some(row) = self.draw() else { break };
            nodes.extend(self.around(row, nesting));
            nodes.extend(match self.random.u8(..100) {
                0..12 => self.refresh_any(),
                12..20 => self.any_of(|meaning| meaning.accesses_memory(), nesting),
                20..23 => self.any_of(|meaning| matches!(meaning, Meaning::SimtBranch(_)), nesting),
                23..25 => self.counted_loop(nesting),
                25 if nesting.is_uniform => self.any_of(|meaning| meaning == Meaning::Barrier, nesting),
                _ => Vec::new(),
            });
        }
        nodes
    }

    /// Builds a node for an instruction after loading its registers afresh. Their values may have kept meeting a known
    /// fault.
    pub fn with_fresh_values(&mut self, row: &'static Row) -> Vec<Node> {
        let nodes = self.around(row, TOP);
        let registers: Vec<_> = nodes.iter().flat_map(Node::ops).flat_map(Op::registers).collect();
        registers.into_iter().flat_map(|register| self.refresh(register)).chain(nodes).collect()
    }

    fn draw(&mut self) -> Option<&'static Row> {
        self.left_to_draw = self.left_to_draw.checked_sub(1)?;
        if self.undrawn.is_empty() {
            self.undrawn.clone_from(&self.repertoire.rows);
            self.random.shuffle(&mut self.undrawn);
        }
        self.undrawn.pop()
    }

    pub fn any_row(&mut self, wanted: impl Fn(Meaning) -> bool) -> Option<&'static Row> {
        let rows: Vec<_> = self.repertoire.rows.iter().copied().filter(|row| wanted(row.meaning)).collect();
        self.random.choice(rows)
    }

    fn any_of(&mut self, wanted: impl Fn(Meaning) -> bool, nesting: Nesting) -> Vec<Node> {
        self.any_row(wanted).map_or_else(Vec::new, |row| self.around(row, nesting))
    }

    /// Nodes that run this instruction, if it can stand here.
    fn around(&mut self, row: &'static Row, nesting: Nesting) -> Vec<Node> {
        let ops = match row.meaning {
            Meaning::Branch(_) => return self.skip(row, nesting),
            Meaning::Jump => return self.call(nesting),
            Meaning::SimtBranch(_) if self.random.u8(..4) == 0 => return self.divergent_loop(nesting),
            Meaning::SimtBranch(_) => return self.divergence(row, nesting, Self::short_body),
            Meaning::Join | Meaning::SetReconvergence => return self.nested_divergence(2, nesting),
            Meaning::Barrier if nesting.is_uniform => {
                let is_local = self.random.bool();
                return self.exchange(is_local);
            }
            Meaning::Barrier | Meaning::End | Meaning::Trap => return Vec::new(),
            Meaning::SubgroupBarrier | Meaning::Mma if !nesting.is_uniform => return Vec::new(),
            // Private memory is set up with this.
            Meaning::Load(Addressing::Private, _) if !self.repertoire.has("vsw.v") => return Vec::new(),
            meaning if meaning.accesses_memory() => self.access(row),
            Meaning::Csr(_) => self.csr_access(row),
            Meaning::VectorCsr => self.id_read(row),
            Meaning::Mma => self.matrix_product(row),
            Meaning::SetVectorLength => self.vector_length(row),
            Meaning::Prefix(kind) => self.prefixed(kind),
            _ => vec![self.random_op(row)],
        };
        self.node(ops.into_iter().map(Part::Op).collect())
    }

    /// Arithmetic wears values down to zeros and NaNs, so registers are now and then loaded afresh.
    fn refresh_any(&mut self) -> Vec<Node> {
        let (scalar, vector) = (self.random.choice(&self.frame.scalars), self.random.choice(&self.frame.vectors));
        let register = match self.random.u8(..3) {
            0 => scalar.map(|&register| Operand::Scalar(register as u8)),
            _ => vector.map(|&register| Operand::Vector(register as u8)),
        };
        register.map_or_else(Vec::new, |register| self.refresh(register))
    }

    fn refresh(&mut self, register: Operand) -> Vec<Node> {
        let (pool, number) = match register {
            Operand::Scalar(number) => (&self.frame.scalars, u32::from(number)),
            Operand::Vector(number) => (&self.frame.vectors, u32::from(number)),
            _ => return Vec::new(),
        };
        let Some(place) = pool.iter().position(|&other| other == number) else { return Vec::new() };
        let (table, offset) = (if place % 2 == 1 { x::FLOATS } else { x::INTEGERS }, 4 * self.random.u32(..96));
        let ops = match register {
            Operand::Scalar(_) => vec![op("lw", &[number, offset, table])],
            _ => load_row(number, table, offset),
        };
        self.node(ops.into_iter().map(Part::Op).collect())
    }

    /// Makes one node. If that is too long or needs an instruction that was left out, only its children are returned.
    pub fn node(&mut self, parts: Vec<Part>) -> Vec<Node> {
        self.next_id += 1;
        let node = Node { id: self.next_id, parts, warps_needed: 1 };
        let ops = node.ops();
        let is_allowed = |op: &&Op| op.prefix().iter().chain([*op]).all(|op| self.repertoire.has(op.row.name));
        if (1..=MAX_OPS_IN_NODE).contains(&ops.len()) && ops.iter().all(is_allowed) {
            vec![node]
        } else {
            node.children().cloned().collect()
        }
    }
}
