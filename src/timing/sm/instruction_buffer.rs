//! One warp's decoded instructions (`InstrBufferV2`): a queue of fetched blocks, then a register that holds one block
//! and offers its instructions in turn.

use super::decode::{Decoder, Op};
use crate::exec::Execution;
use crate::isa::Prefix;
use crate::machine::Machine;
use crate::timing::parts::wrap;

const MAX_FETCH_WIDTH: usize = 4;

#[derive(Clone, Copy)]
struct Block {
    ops: [Op; MAX_FETCH_WIDTH],
    /// The positions that have yet to issue.
    left: u8,
}

pub struct InstructionBuffer {
    width: usize,
    /// A ring: the block in the register, then those in the queue.
    blocks: Box<[Block]>,
    held: usize,
    queued: usize,
    /// From the end of the last block.
    prefix: Option<Prefix>,
}

impl InstructionBuffer {
    pub fn new(machine: &Machine) -> Self {
        let empty = Block { ops: [Op::blank(0); MAX_FETCH_WIDTH], left: 0 };
        let blocks = vec![empty; machine.instruction_buffer as usize + 1].into();
        Self { width: machine.fetch_width as usize, blocks, held: 0, queued: 0, prefix: None }
    }

    pub fn has_queued(&self) -> bool {
        self.queued > 0
    }

    pub fn is_full(&self) -> bool {
        self.queued + 1 == self.blocks.len()
    }

    pub fn has_op(&self) -> bool {
        self.blocks[self.held].left != 0
    }

    /// The next instruction. An empty register goes on showing the last of its block.
    #[inline]
    pub fn shown(&self) -> &Op {
        let block = &self.blocks[self.held];
        &block.ops[(block.left.trailing_zeros() as usize).min(self.width - 1)]
    }

    /// Drops the instruction that is shown, if it is real, and reloads the register if that leaves it empty.
    #[inline]
    pub fn step(&mut self) {
        let left = &mut self.blocks[self.held].left;
        *left &= left.wrapping_sub(1);
        if *left == 0 && self.queued > 0 {
            self.held = wrap(self.held + 1, self.blocks.len());
            self.queued -= 1;
        }
    }

    /// Decodes and queues the block that holds `pc`, from there on.
    pub fn push(&mut self, pc: u32, decoder: &mut Decoder, execution: &mut Execution) {
        self.queued += 1;
        let block = &mut self.blocks[wrap(self.held + self.queued, self.blocks.len())];
        let first = (pc / 4) as usize & (self.width - 1);
        block.left = 0;
        for (position, offset) in (first..self.width).zip(0..) {
            let (op, issues) = decoder.decode((pc & !3) + 4 * offset, &mut self.prefix, execution);
            block.ops[position] = op;
            block.left |= u8::from(issues) << position;
        }
    }

    pub fn clear(&mut self) {
        let block = &mut self.blocks[self.held];
        (block.left, block.ops[self.width - 1]) = (0, Op::blank(0));
        (self.queued, self.prefix) = (0, None);
    }
}
