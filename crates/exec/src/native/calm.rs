//! With an inspector, native code runs a block only while showing its computations would tell the inspector nothing.

use super::compile::Block;

/// For each warp of the group and each block: the stamp under which that warp last ran it without any news.
pub(super) struct Calm {
    stamps: Vec<u64>,
    blocks: usize,
    first_pc: u32,
}

impl Calm {
    pub fn new(warps: u32, blocks: usize, first_pc: u32) -> Self {
        Self { stamps: vec![0; warps as usize * blocks], blocks, first_pc }
    }

    /// It is never 0, because a warp that runs natively has an active lane.
    pub fn stamp(news: u32, mask: u32) -> u64 {
        u64::from(news) << 32 | u64::from(mask)
    }

    pub fn forget(&mut self) {
        self.stamps.fill(0);
    }

    /// By [`Block::index`].
    pub fn of(&mut self, warp: u32) -> &mut [u64] {
        &mut self.stamps[warp as usize * self.blocks..][..self.blocks]
    }

    pub fn stamp_of(&mut self, warp: u32, block: Block) -> Option<&mut u64> {
        let index = block.index(self.first_pc);
        self.of(warp).get_mut(index)
    }
}
