//! With an inspector, native code runs only verified blocks. A block is verified for a warp once the inspector has seen
//! it run without learning anything, and stays so until the warp's change count or mask moves.

use super::compile::Block;

/// For each warp of the group and each block, the stamp under which that block was last verified.
pub(super) struct VerifiedBlocks {
    stamps: Vec<u64>,
    blocks: usize,
    first_pc: u32,
}

impl VerifiedBlocks {
    pub fn new(warps: u32, blocks: usize, first_pc: u32) -> Self {
        Self { stamps: vec![0; warps as usize * blocks], blocks, first_pc }
    }

    /// Joins a change count and a mask. The result is never 0, because a warp that runs natively has an active lane.
    pub fn stamp(change_count: u32, mask: u32) -> u64 {
        u64::from(change_count) << 32 | u64::from(mask)
    }

    pub fn forget(&mut self) {
        self.stamps.fill(0);
    }

    /// Returns a warp's stamps, in the order of [`Block::index`].
    pub fn of(&mut self, warp: u32) -> &mut [u64] {
        &mut self.stamps[warp as usize * self.blocks..][..self.blocks]
    }

    pub fn stamp_of(&mut self, warp: u32, block: Block) -> Option<&mut u64> {
        let index = block.index(self.first_pc);
        self.of(warp).get_mut(index)
    }
}
