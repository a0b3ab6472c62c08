//! Writes the machine code of an image: its blocks one by one, and each op of them inline or as a call for assistance.

mod across_lanes;
mod arithmetic;
mod assembler;
mod control;
mod floats;
mod frame;
mod memory;
mod opcodes;
mod registers;
mod scalars;
mod vectors;

use std::collections::{BTreeMap, HashMap};

use assembler::{Assembler, Label, emit};
use frame::Routines;
use iced_x86::Register::ESI;
use registers::{Registers, Target};
pub(super) use vectors::Shape;
use vectors::Value;

use super::context::Context;
use crate::caveats::Watch;
use crate::code::Code;
use crate::fast::Op;
use crate::inspector::only_computes;
use crate::lanes::{Lanes, MAX_LANES};
use crate::launch::Grid;
use crate::warp::Place;
use ventus_isa::{Meaning, Operand};

/// A run of ops, for a warp with all its lanes on or with some off.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Block {
    pub masked: bool,
    pub pc: u32,
}

impl Block {
    /// Its place in the table of entries. Rotating sends a misaligned pc past the end.
    pub fn index(self, first_pc: u32) -> usize {
        2 * self.pc.wrapping_sub(first_pc).rotate_right(2) as usize + usize::from(self.masked)
    }
}

/// An op that the interpreter may be asked to run.
#[derive(Clone, Copy)]
pub(super) struct Assist {
    pub op: usize,
    /// Those of its block up to and with it.
    pub words: u32,
    /// Whether it was compiled to ask more often, because its caveat had not been noted yet.
    pub was_watched: bool,
}

pub(super) struct Compiled {
    pub bytes: Vec<u8>,
    /// With their offsets.
    pub blocks: Vec<(Block, usize)>,
    /// The blocks start within this many words from `first_pc`.
    pub words: u32,
    pub first_pc: u32,
    pub constants: Vec<Lanes>,
    pub assists: Vec<Assist>,
    pub assumptions: Assumptions,
}

/// What an image has built in that may be otherwise in a later launch.
#[derive(PartialEq, Eq)]
pub(super) struct Assumptions {
    /// The ops whose caveats had been noted, so that the image does not watch for them. They are in ascending order.
    pub unwatched_ops: Vec<usize>,
    /// It is present if the image computes work-item ids.
    grid: Option<Grid>,
}

impl Assumptions {
    pub fn hold(&self, code: &Code, grid: Grid) -> bool {
        self.grid.is_none_or(|own| own == grid)
            && self.unwatched_ops.iter().all(|&op| code.ops[op].watch == Watch::Never)
    }
}

struct Compiler<'a> {
    code: &'a Code,
    /// For what is the same in every warp.
    place: Place,
    shape: Shape,
    is_inspected: bool,
    assembler: Assembler,
    routines: Routines,
    labels: BTreeMap<Block, Label>,
    first_pc: u32,
    words: u32,
    registers: Registers,
    constants: Vec<Lanes>,
    constant_indices: HashMap<[u32; MAX_LANES], usize>,
    assists: Vec<Assist>,
    /// Of the block that is being written.
    masked: bool,
    following: Option<Block>,
    /// Of the op that is being written.
    assistance: Option<Label>,
    chunk: u32,
}

/// Each block comes with how often it has run.
pub(super) fn compile(
    code: &Code,
    blocks: &BTreeMap<Block, u64>,
    shape: Shape,
    place: Place,
    is_inspected: bool,
) -> Compiled {
    let mut assembler = Assembler::default();
    let [leave, assist, apply_mask, diverge, mark_read, mark_written] = [(); _].map(|()| assembler.label());
    let pcs = || blocks.keys().map(|block| block.pc);
    let first_pc = pcs().min().unwrap_or(0);
    let mut compiler = Compiler {
        code,
        place,
        shape,
        is_inspected,
        routines: Routines { leave, assist, apply_mask, diverge, mark_read, mark_written },
        labels: blocks.keys().map(|&block| (block, assembler.label())).collect(),
        assembler,
        first_pc,
        words: pcs().max().map_or(0, |last| (last - first_pc) / 4 + 1),
        registers: Registers::new(code, blocks, shape, is_inspected),
        constants: Vec::new(),
        constant_indices: HashMap::new(),
        assists: Vec::new(),
        masked: false,
        following: None,
        assistance: None,
        chunk: 0,
    };
    compiler.write_routines();
    let mut order = blocks.keys().copied().peekable();
    while let Some(block) = order.next() {
        (compiler.masked, compiler.following) = (block.masked, order.peek().copied());
        compiler.write_block(block);
    }
    let Compiler { assembler, labels, words, constants, assists, .. } = compiler;
    let (bytes, offsets) = assembler.finish(labels.values().copied());
    let reads_ids = |op: &Op| op.instruction.meaning() == Meaning::VectorCsr;
    let grid = pcs().any(|pc| code.ops_at(pc).iter().any(reads_ids)).then_some(place.grid);
    let assumptions = Assumptions { unwatched_ops: code.unwatched_ops().collect(), grid };
    let blocks = labels.into_keys().zip(offsets).collect();
    Compiled { bytes, blocks, words, first_pc, constants, assists, assumptions }
}

impl Compiler<'_> {
    fn write_block(&mut self, block: Block) {
        self.assembler.bind(self.labels[&block]);
        if self.is_inspected {
            self.leave_unless_calm(block);
        }
        let (ops, run) = (self.code.ops_at(block.pc), self.code.run_at(block.pc).expect("a block is a run"));
        for (index, op) in ops.iter().enumerate() {
            let words = op.pc.wrapping_sub(block.pc) / 4 + 1;
            let steers_itself = op.watch != Watch::Always && self.is_transfer(op.instruction.meaning());
            if !steers_itself {
                let was_watched = op.watch != Watch::Never;
                self.write_op(op, &ops[index + 1..], Assist { op: run.start as usize + index, words, was_watched });
            }
            if index + 1 == ops.len() {
                self.flush();
                self.end_block(op, words, steers_itself);
            }
        }
        self.registers.forget();
    }

    fn write_op(&mut self, op: &Op, later: &[Op], assist: Assist) {
        let instruction = &op.instruction;
        let is_raw = |source| matches!(source, Operand::Vector(register) if self.registers.has_raw_nans(register));
        if instruction.sources.into_iter().any(is_raw) && !floats::takes_any_nan(instruction.meaning()) {
            self.settle_nans();
        }
        let sources = self.sources(op);
        let target = match instruction.destination {
            Operand::Vector(register) => Some(self.claim(register, later)),
            _ => None,
        };
        let before = self.registers.clone();
        let is_shown = self.is_inspected && !only_computes(instruction.meaning());
        let may_be_inline = op.watch != Watch::Always && !instruction.masked && !is_shown;
        let is_inline = may_be_inline && self.write_inline(op, sources, target);
        if !is_inline {
            let assistance = self.assistance();
            self.assembler.jump(assistance);
        }
        for destination in instruction.destinations() {
            if let Operand::Vector(register) = destination {
                self.registers.note_write(register, is_inline && floats::gives_raw_nans(instruction.meaning()));
            }
        }
        if let Some(assistance) = self.assistance.take() {
            let done = self.assembler.here();
            self.aside_at(assistance, |it| {
                it.put_away(&before);
                emit!(it, Mov_r32_imm32, ESI, it.assists.len() as u32);
                it.assembler.call(it.routines.assist);
                it.load_unpinned();
                it.assembler.jump(done);
            });
            self.assists.push(assist);
        }
    }

    /// Returns false, having written nothing, for an op that native code does not do.
    fn write_inline(&mut self, op: &Op, sources: [Value; 3], target: Option<Target>) -> bool {
        match op.instruction.meaning() {
            Meaning::Int(operation) if target.is_none() && self.scalar_integer(operation, op, sources) => true,
            Meaning::Int(operation) => self.integer(operation, op, sources, target),
            Meaning::Float(operation) => self.float(operation, op, sources, target),
            Meaning::Load(addressing, width) => self.load_memory(addressing, width, op, sources, target),
            Meaning::Store(addressing, width) => self.store_memory(addressing, width, op, sources),
            Meaning::Csr(operation) => self.csr(operation, op, sources),
            Meaning::SetVectorLength => self.set_vector_length(op, sources),
            Meaning::SetReconvergence => self.set_reconvergence(op, sources),
            Meaning::VectorCsr => target.is_some_and(|target| self.work_item_ids(op, sources[1], target)),
            Meaning::Shuffle(kind) => target.is_some_and(|target| self.shuffle(kind, sources, target)),
            Meaning::Fence | Meaning::SubgroupBarrier => true,
            _ => false,
        }
    }

    fn sources(&mut self, op: &Op) -> [Value; 3] {
        op.instruction.sources.map(|source| match source {
            Operand::None | Operand::Scalar(0) => Value::Constant(0),
            Operand::Scalar(register) => Value::Scalar(scalars::home(register)),
            Operand::Vector(register) => self.registers.value(register),
            Operand::Immediate(value) => Value::Constant(value),
            Operand::Pc => Value::Constant(op.pc),
            Operand::Lane => self.lanes(|lane| lane),
        })
    }

    /// Where to jump to have the interpreter run this op. Its destination must not have been written yet.
    fn assistance(&mut self) -> Label {
        *self.assistance.get_or_insert_with(|| self.assembler.label())
    }

    /// Writes a rare path, which must end with a jump.
    fn aside(&mut self, write: impl FnOnce(&mut Self)) -> Label {
        let label = self.assembler.label();
        self.aside_at(label, write);
        label
    }

    fn aside_at(&mut self, label: Label, write: impl FnOnce(&mut Self)) {
        self.assembler.depth += 1;
        self.assembler.bind(label);
        write(self);
        self.assembler.depth -= 1;
    }
}
