//! Writes the machine code of an image: its blocks one by one, and each op of them inline or as a call for assistance.

use super::assembler::{Assembler, emit};
use super::compiler::Compiler;
use super::floats;
use super::frame::Routines;
use super::output::{Assist, Assumptions, Block, MachineCode};
use super::registers::{Registers, Target};
use super::value::{Shape, Value};
use crate::code::Code;
use crate::fast::Op;
use crate::inspector::only_computes;
use crate::rtl_faults::Watch;
use crate::warp::Place;
use iced_x86::Register::ESI;
use std::collections::{BTreeMap, HashMap};
use ventus_isa::{Meaning, Operand};

/// Compiles these blocks, each of which comes with how often it has run.
pub(in crate::native) fn compile(
    code: &Code,
    blocks: &BTreeMap<Block, u64>,
    shape: Shape,
    place: Place,
    is_inspected: bool,
) -> MachineCode {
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
    MachineCode { bytes, blocks, words, first_pc, constants, assists, assumptions }
}

impl Compiler<'_> {
    fn write_block(&mut self, block: Block) {
        self.assembler.bind(self.labels[&block]);
        if self.is_inspected {
            self.leave_unless_verified(block);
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
}
