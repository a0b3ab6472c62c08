//! A device as upstream's drivers use it: buffers by address, one program at a time, and launch descriptors.

use std::path::Path;
use std::sync::Arc;

use ventus_base::Error;
use ventus_compiler::toolchain::BuildFlags;
use ventus_device::raw::{self, Loaded, Placement};
use ventus_device::{Device, Options};
use ventus_exec::{LOCAL_WINDOW, Role};
use ventus_program::{DESCRIPTOR_VALUES, PAGE, Program};

/// PoCL uploads its program again before each launch. This many programs are recognised, and so keep their native code.
const KEPT_PROGRAMS: usize = 16;

pub struct DriverPort {
    pub(crate) device: Device,
    pub(crate) program: Option<Arc<Program>>,
    /// The programs that were loaded last, with the most recent at the end.
    recent_programs: Vec<Arc<Program>>,
    /// PoCL of 2024 fills `__local` arguments before each launch.
    local_contents: Vec<(u32, Vec<u8>)>,
}

impl DriverPort {
    pub(crate) fn new(options: &Options) -> Result<Self, Error> {
        Ok(Self {
            device: Device::new(options)?,
            program: None,
            recent_programs: Vec::new(),
            local_contents: Vec::new(),
        })
    }

    /// Makes a buffer of whole pages, where upstream's Spike would put it.
    pub fn allocate(&mut self, size: u64) -> Result<u32, Error> {
        let pages = size.checked_next_multiple_of(PAGE).filter(|&pages| pages > 0);
        let pages = pages.ok_or_else(|| Error::new(format!("a buffer cannot have {size} bytes")))?;
        raw::allocate(&mut self.device, Role::Data.name(), pages, Placement::Packed)
    }

    pub fn free(&mut self, address: u64) -> Result<(), Error> {
        raw::free(&mut self.device, narrow(address)?)
    }

    pub fn free_all(&mut self) -> Result<(), Error> {
        raw::free_all(&mut self.device)
    }

    /// Whether these bytes are in local memory, where a write gives each group of the next launch its first contents.
    pub fn is_local(address: u64, size: u64) -> bool {
        (LOCAL_WINDOW.start.into()..LOCAL_WINDOW.end.into()).contains(&address)
            && size <= u64::from(LOCAL_WINDOW.end) - address
    }

    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Error> {
        if Self::is_local(address, bytes.len() as u64) {
            self.local_contents.push((narrow(address)?, bytes.to_vec()));
            return Ok(());
        }
        raw::write(&mut self.device, narrow(address)?, bytes)
    }

    pub fn read(&self, address: u64, size: u64) -> Result<Vec<u8>, Error> {
        raw::memory(&self.device).read(narrow(address)?, size)
    }

    /// Loads a program. It drops the last one even if it fails, since PoCL does not look at the result.
    pub fn load_program(&mut self, path: &Path) -> Result<(), Error> {
        self.program = None;
        let read = Program::open(&[path.to_owned()], &BuildFlags::default())?;
        read.check_generation()?;
        let known =
            self.recent_programs.iter().position(|known| known.path == read.path && known.file() == read.file());
        let program = known.map_or_else(|| Arc::new(read), |index| self.recent_programs.remove(index));
        if self.recent_programs.len() == KEPT_PROGRAMS {
            self.recent_programs.remove(0);
        }
        self.recent_programs.push(program.clone());
        self.program = Some(program);
        Ok(())
    }

    /// Loads the program afresh, and returns the launch that `descriptor` asks for.
    pub(crate) fn prepare(&mut self, descriptor: &[u64; DESCRIPTOR_VALUES]) -> Result<Loaded, Error> {
        let local_contents = std::mem::take(&mut self.local_contents);
        let program = self.program.as_ref().ok_or_else(|| Error::new("no program has been loaded"))?;
        let mut loaded = raw::load_described(&mut self.device, program, descriptor)?;
        loaded.launch.local_contents = local_contents;
        Ok(loaded)
    }
}

fn narrow(address: u64) -> Result<u32, Error> {
    u32::try_from(address).map_err(|_| Error::new(format!("the address {address:#x} does not fit in 32 bits")))
}
