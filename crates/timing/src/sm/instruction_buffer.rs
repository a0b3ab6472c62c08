//! One warp's decoded instructions (`InstrBufferV2`): a queue of fetched blocks, then a register that holds one block
//! and offers its instructions in turn.

use std::hint::select_unpredictable;

use super::decode::Op;
use super::decoder::{FetchBlock, OpId};
use crate::parts::Table;

const LONGEST_QUEUE: usize = 16;

#[derive(Clone, Copy)]
pub struct InstructionBuffer {
    /// The next instruction. An empty register goes on showing the last of its block.
    pub shown: OpId,
    /// Whether the last block ended with a prefix.
    pub follows_prefix: bool,
    head: u8,
    queued: u8,
    queue: Table<OpId, LONGEST_QUEUE>,
}

impl InstructionBuffer {
    pub fn empty() -> Self {
        Self { shown: OpId::CLEARED, follows_prefix: false, head: 0, queued: 0, queue: Table::filled(OpId::CLEARED) }
    }

    pub fn queued(&self) -> u8 {
        self.queued
    }

    /// Drops the `shown` instruction, if it is real, and reloads the register if that leaves it empty. Returns whether
    /// it did reload.
    #[inline(always)]
    pub fn step(&mut self, shown: &Op) -> bool {
        let reloads = shown.ends_block & (self.queued > 0);
        self.shown = select_unpredictable(reloads, self.queue[self.head.into()], self.shown.next(shown));
        self.head = self.head.wrapping_add(reloads.into());
        self.queued -= u8::from(reloads);
        reloads
    }

    #[inline(always)]
    pub fn push(&mut self, block: FetchBlock) {
        self.queue[self.head.wrapping_add(self.queued).into()] = block.first;
        (self.queued, self.follows_prefix) = (self.queued.wrapping_add(1), block.ends_with_prefix);
    }

    pub fn clear(&mut self) {
        (self.shown, self.follows_prefix, self.queued) = (OpId::CLEARED, false, 0);
    }
}
