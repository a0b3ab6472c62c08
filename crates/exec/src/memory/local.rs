//! One work-group's local memory. Real launches overrun the size that they declare, so the whole window is there.

use ventus_isa::LOCAL_WINDOW;

use crate::epoch::Epoch;

const CHUNK_BYTES: u32 = 64 << 10;
const KEPT_CHUNKS: usize = 64;
const GROWTH_STEP: usize = 1024;

#[derive(Debug, Default)]
pub(crate) struct LocalMemory {
    /// The chunks are sorted by their bases.
    chunks: Vec<Chunk>,
    epoch: Epoch,
}

#[derive(Debug)]
struct Chunk {
    base: u32,
    /// The chunk's bytes, as far as they have been touched.
    bytes: Vec<u8>,
}

impl LocalMemory {
    /// Returns an epoch that is renewed whenever a chunk moves in the host's memory.
    #[cfg(target_arch = "x86_64")]
    pub fn epoch(&self) -> Epoch {
        self.epoch
    }

    /// Fills the memory with zeros, and then puts each of `contents` at its address.
    pub fn restart(&mut self, contents: &[(u32, Vec<u8>)]) {
        // The next group most likely touches the same few chunks. Many would be slow to clear for every group.
        if self.chunks.len() > KEPT_CHUNKS {
            self.epoch.renew();
            self.chunks.truncate(KEPT_CHUNKS);
        }
        for chunk in &mut self.chunks {
            chunk.bytes.fill(0);
        }
        for (base, bytes) in contents {
            for (&byte, address) in bytes.iter().zip(*base..LOCAL_WINDOW.end) {
                if byte != 0
                    && let Some(target) = self.touch(address)
                {
                    target[0] = byte;
                }
            }
        }
    }

    /// The touched bytes from `address` on. The rest are zero.
    pub fn peek(&self, address: u32) -> &[u8] {
        let chunk = self.position(address).ok().map(|index| &self.chunks[index]);
        chunk.and_then(|chunk| chunk.bytes.get((address - chunk.base) as usize..)).unwrap_or_default()
    }

    /// Returns the bytes from `address` on, which are enough for an aligned access. It returns `None` if the host has
    /// no room.
    pub fn touch(&mut self, address: u32) -> Option<&mut [u8]> {
        let index = self.position(address).unwrap_or_else(|index| {
            self.chunks.insert(index, Chunk { base: address & !(CHUNK_BYTES - 1), bytes: Vec::new() });
            index
        });
        let Chunk { base, bytes } = &mut self.chunks[index];
        let offset = (address - *base) as usize;
        if bytes.len() <= offset {
            let length = (offset + 1).next_multiple_of(GROWTH_STEP);
            self.epoch.renew();
            bytes.try_reserve(length - bytes.len()).ok()?;
            bytes.resize(length, 0);
        }
        Some(&mut bytes[offset..])
    }

    /// The base and the touched bytes of the chunk around `address`.
    #[inline(always)]
    pub fn window(&mut self, address: u32) -> Option<(u32, &mut [u8])> {
        let in_first = self.chunks.first()?.base == address & !(CHUNK_BYTES - 1);
        let index = if in_first { 0 } else { self.position(address).ok()? };
        self.chunks.get_mut(index).map(|chunk| (chunk.base, &mut chunk.bytes[..]))
    }

    #[inline(never)]
    fn position(&self, address: u32) -> Result<usize, usize> {
        self.chunks.binary_search_by_key(&(address & !(CHUNK_BYTES - 1)), |chunk| chunk.base)
    }
}
