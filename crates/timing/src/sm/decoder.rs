//! The blocks that a launch has fetched, each decoded once. The pipeline passes only their numbers around.
//!
//! Like the RTL's instruction cache it can hold a word that has since been overwritten, which moves only the timing.

use std::collections::HashMap;
use std::hint::select_unpredictable;
use std::ops::Index;

use super::decode::Op;
use crate::parts::Table;
use ventus_exec::Execution;
use ventus_isa::Instruction;
use ventus_machine::Machine;

const RECENT: usize = 2048;

/// The index of an op in the [`Decoder`].
#[derive(Clone, Copy)]
pub struct OpId(u32);

impl OpId {
    /// The op that an instruction buffer shows after it has been cleared.
    pub const CLEARED: Self = Self(0);

    /// The op that an instruction buffer shows once `op` has left it, unless it loads another block.
    #[inline(always)]
    pub fn next(self, op: &Op) -> Self {
        Self(self.0 + u32::from(op.is_real))
    }
}

/// The ops of one fetch, without its prefixes. A stale copy of its last word's op follows them, for an empty buffer to
/// show.
#[derive(Clone, Copy)]
pub struct FetchBlock {
    pub first: OpId,
    pub ends_with_prefix: bool,
}

/// The address of a block's first word, plus 1 if a prefix came before it.
type Key = u32;

/// No block has this key.
const NO_BLOCK: (Key, FetchBlock) = (2, FetchBlock { first: OpId::CLEARED, ends_with_prefix: false });

pub struct Decoder {
    block_mask: u32,
    register_banks: u32,
    ops: Vec<Op>,
    instructions: Vec<Option<Instruction>>,
    blocks: HashMap<Key, FetchBlock>,
    /// A direct-mapped cache in front of `blocks`.
    recent: Box<Table<(Key, FetchBlock), RECENT>>,
}

impl Decoder {
    pub fn new(machine: &Machine) -> Self {
        Self {
            block_mask: 4 * machine.fetch_width - 1,
            register_banks: machine.register_banks,
            ops: vec![Op::blank(0).stale()],
            instructions: vec![None],
            blocks: HashMap::new(),
            recent: Box::new(Table::filled(NO_BLOCK)),
        }
    }

    /// Forgets every block, and keeps the memory. Making it anew for each launch would fragment the host's heap, which
    /// is poor at using aligned blocks again.
    pub fn clear(&mut self) {
        self.ops.truncate(1);
        self.instructions.truncate(1);
        for (key, _) in self.blocks.drain() {
            self.recent[key as usize / 4] = NO_BLOCK;
        }
    }

    /// The instruction of an op, with its prefix applied. An undefined word has none.
    pub fn instruction(&self, id: OpId) -> Option<&Instruction> {
        self.instructions[id.0 as usize].as_ref()
    }

    /// Returns the block that is fetched from `pc` on. If it is not wanted, any block may be returned, which saves a
    /// branch.
    #[inline(always)]
    pub fn block(&mut self, pc: u32, follows_prefix: bool, is_wanted: bool, execution: &mut Execution) -> FetchBlock {
        let key = pc & !3 | u32::from(follows_prefix);
        let (recent_key, block) = self.recent[pc as usize / 4];
        if select_unpredictable(is_wanted, recent_key, key) == key {
            block
        } else {
            self.find_or_decode(key, execution)
        }
    }

    #[cold]
    fn find_or_decode(&mut self, key: Key, execution: &mut Execution) -> FetchBlock {
        let block = self.blocks.get(&key).copied().unwrap_or_else(|| self.decode(key & !3, key & 1 != 0, execution));
        self.blocks.insert(key, block);
        self.recent[key as usize / 4] = (key, block);
        block
    }

    fn decode(&mut self, first_pc: u32, follows_prefix: bool, execution: &mut Execution) -> FetchBlock {
        let first = self.ops.len();
        let before = if follows_prefix { execution.instruction_at(first_pc.wrapping_sub(4)) } else { None };
        let (mut prefix, mut last) = (before.and_then(|before| before.as_prefix()), Op::blank(first_pc));
        for pc in (first_pc..=first_pc | self.block_mask).step_by(4) {
            let instruction = execution.instruction_at(pc).map(|word| word.with_prefix(prefix.unwrap_or_default()));
            (prefix, last) = (instruction.and_then(|instruction| instruction.as_prefix()), Op::blank(pc));
            if prefix.is_none() {
                last = instruction.map_or(last, |instruction| Op::new(pc, &instruction, self.register_banks));
                self.ops.push(last);
                self.instructions.push(instruction);
            }
        }
        if let Some(op) = self.ops[first..].last_mut() {
            op.ends_block = true;
        }
        self.ops.push(last.stale());
        self.instructions.push(None);
        FetchBlock { first: OpId(first as u32), ends_with_prefix: prefix.is_some() }
    }
}

impl Index<OpId> for Decoder {
    type Output = Op;

    #[inline(always)]
    fn index(&self, id: OpId) -> &Op {
        &self.ops[id.0 as usize]
    }
}
