//! The device as a driver sees it: buffers, a program and launch descriptors.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use crate::Error;
use crate::exec::{LOCAL_WINDOW, Launch, Memory};
use crate::launch::{DESCRIPTOR_VALUES, HEAP, PAGE, Program, apply_local_size, described_launch};
use crate::toolchain::BuildFlags;

#[derive(Default)]
pub struct Device {
    pub(super) memory: Memory,
    /// Sizes by address.
    pub(super) buffers: BTreeMap<u64, u64>,
    pub(super) program: Option<Program>,
    /// PoCL of 2024 fills `__local` arguments before each launch.
    local_contents: Vec<(u32, Vec<u8>)>,
}

impl Device {
    /// Whole pages above the highest buffer, which is where upstream's Spike puts them; or else in the first gap.
    pub fn allocate(&mut self, size: u64) -> Result<u32, Error> {
        let pages = size.checked_next_multiple_of(PAGE).filter(|&pages| pages > 0);
        let pages = pages.ok_or_else(|| Error::new(format!("a buffer cannot have {size} bytes")))?;
        let starts = [HEAP.start].into_iter().chain(self.buffers.iter().map(|(base, size)| base + size));
        let mut gaps: Vec<Range<u64>> =
            starts.zip(self.buffers.keys().chain([&HEAP.end])).map(|(start, &end)| start..end).collect();
        gaps.rotate_right(1);
        let gap = gaps.iter().find(|gap| gap.end - gap.start >= pages).ok_or_else(|| {
            Error::new(format!(
                "{size} bytes do not fit: guest memory is limited to {} MiB",
                (HEAP.end - HEAP.start) >> 20
            ))
        })?;
        self.memory.allocate("a buffer", gap.start as u32, pages)?;
        self.buffers.insert(gap.start, pages);
        Ok(gap.start as u32)
    }

    pub fn free(&mut self, address: u64) -> Result<(), Error> {
        let size =
            self.buffers.remove(&address).ok_or_else(|| Error::new(format!("no buffer starts at {address:#010x}")))?;
        self.memory.release(address..address + size);
        Ok(())
    }

    pub fn free_all(&mut self) {
        self.buffers.clear();
        self.memory.release(HEAP);
    }

    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Error> {
        let address = narrow(address)?;
        if LOCAL_WINDOW.contains(&address) && bytes.len() <= (LOCAL_WINDOW.end - address) as usize {
            self.local_contents.push((address, bytes.to_vec()));
            return Ok(());
        }
        self.memory.write(address, bytes)
    }

    pub fn read(&self, address: u64, size: u64) -> Result<Vec<u8>, Error> {
        self.memory.read(narrow(address)?, size)
    }

    /// It replaces the last program even if it fails, since PoCL does not look at the result.
    pub fn load_program(&mut self, path: &Path) -> Result<(), Error> {
        self.program = None;
        let program = Program::open(&[path.to_owned()], &BuildFlags::default())?;
        program.check_generation()?;
        self.program = Some(program);
        Ok(())
    }

    /// Loads the program afresh, and returns the launch that `descriptor` asks for.
    pub(super) fn prepare(&mut self, descriptor: &[u64; DESCRIPTOR_VALUES]) -> Result<Launch, Error> {
        let local_contents = std::mem::take(&mut self.local_contents);
        let program = self.program.as_ref().ok_or_else(|| Error::new("no program has been loaded"))?;
        let mut launch = described_launch(String::new(), program.entry, descriptor)
            .map_err(|error| error.within("the launch descriptor"))?;
        program.load(&mut self.memory)?;
        let kernel = self.memory.read_word(launch.metadata).and_then(|pc| program.symbol_at(pc));
        launch.kernel = kernel.map_or("kernel", |(name, _)| name).to_owned();
        apply_local_size(&mut launch, |address| self.memory.read_word(address));
        Ok(Launch { local_contents, ..launch })
    }
}

fn narrow(address: u64) -> Result<u32, Error> {
    u32::try_from(address).map_err(|_| Error::new(format!("the address {address:#x} does not fit in 32 bits")))
}
