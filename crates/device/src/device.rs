//! The device itself, with its memory and its programs. `start.rs` has its launches.

use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use ventus_base::{Error, ErrorKind};
use ventus_check::Shadows;
use ventus_compiler::toolchain::BuildFlags;
use ventus_exec::{HostThreads, HostWork, Role};
use ventus_program::Program;
use ventus_report::{Report, Reporter};

use crate::allocator::Placement;
use crate::buffer::{Buffer, Data, Handle};
use crate::fitting::Hardware;
use crate::images::Images;
use crate::in_progress::InProgress;
use crate::module::Module;
use crate::options::{Config, Options};
use crate::staging::Heap;

/// What messages call a source that was given as a string.
const SOURCE_NAME: &str = "source.cl";

/// One Ventus GPU: a machine, its global memory, the programs that it has run, and the report of its launches.
///
/// Buffers, the variables of OpenCL C programs, decoded and compiled code and the state of the timing model all last
/// from one launch to the next. A kernel's fault ends only its own launch. A device can move to another thread, and
/// several can work side by side.
///
/// The keys of the machine that the [`Options`] do not name adapt to each launch, and the report's notes say so.
pub struct Device {
    id: u64,
    pub(crate) config: Config,
    pub(crate) hardware: Hardware,
    pub(crate) heap: Heap,
    pub(crate) images: Images,
    pub(crate) threads: HostThreads,
    /// The checker's large tables, which cost more to make than a small launch does to run.
    pub(crate) shadows: Shadows,
    pub(crate) in_progress: Option<Box<InProgress>>,
    pub(crate) reporter: Reporter,
    pub(crate) work: HostWork,
}

impl Device {
    /// A device with empty memory. It refuses [`Options::log`], which belongs to a job: to follow a device's
    /// instructions, use [`Running::observe`](crate::Running::observe).
    pub fn new(options: &Options) -> Result<Self, Error> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let config = Config::of(options).clone();
        if let Some((path, _)) = &config.log {
            return Err(Error::in_file(path, "only a job writes a log; on a device, observe the launch instead"));
        }
        let hardware = Hardware::new(&config);
        Ok(Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            threads: HostThreads::new(config.thread_count()?),
            reporter: Reporter::new(config.mode, &hardware.machine),
            config,
            hardware,
            heap: Heap::default(),
            images: Images::default(),
            shadows: Shadows::default(),
            in_progress: None,
            work: HostWork::default(),
        })
    }

    /// Builds OpenCL C for this device's machine. Messages call the text `source.cl`.
    /// If it does not compile, the error's kind is [`ErrorKind::Build`].
    pub fn build(&self, source: &str) -> Result<Module, Error> {
        self.build_with(source, "")
    }

    /// As [`Self::build`], with options as `clBuildProgram` takes them, such as `-D TILE=16 -cl-std=CL2.0`.
    pub fn build_with(&self, source: &str, options: &str) -> Result<Module, Error> {
        let flags = self.build_flags(options)?;
        Ok(Module { program: Arc::new(Program::build_text(Path::new(SOURCE_NAME), source.as_bytes(), &flags)?) })
    }

    /// Reads an ELF file, or builds a source file: OpenCL C, LLVM IR or assembly.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Module, Error> {
        self.load_with(path, "")
    }

    /// As [`Self::load`], with the options of [`Self::build_with`] for a source.
    pub fn load_with(&self, path: impl AsRef<Path>, options: &str) -> Result<Module, Error> {
        let program = Program::open(&[path.as_ref().to_owned()], &self.build_flags(options)?)?;
        program.check_generation()?;
        Ok(Module { program: Arc::new(program) })
    }

    fn build_flags(&self, options: &str) -> Result<BuildFlags, Error> {
        let mut flags = self.config.build_flags();
        flags.add_options(options)?;
        Ok(flags)
    }

    /// Makes a buffer of `count` zeros. The host gives it memory only as it is used.
    ///
    /// A device has 1,792 MiB, and each buffer takes whole pages of 4 KiB and one more, so that an overrun faults.
    /// Past that, the error's kind is [`ErrorKind::OutOfMemory`].
    pub fn allocate<T: Data>(&mut self, count: usize) -> Result<Buffer<T>, Error> {
        self.allocate_named(Role::Data.name(), count)
    }

    pub(crate) fn allocate_named<T: Data>(&mut self, name: &str, count: usize) -> Result<Buffer<T>, Error> {
        let bytes = (count as u64).saturating_mul(size_of::<T>() as u64);
        let address = self.heap.allocate(Role::Data, name, bytes, Placement::Guarded)?;
        let serial = self.serial_at(address).expect("the buffer has just been made");
        Ok(Buffer::new(Handle { device: self.id, serial, address, bytes: bytes as u32 }))
    }

    /// Makes a buffer that holds a copy of `values`.
    pub fn allocate_from<T: Data>(&mut self, values: &[T]) -> Result<Buffer<T>, Error> {
        let buffer = self.allocate(values.len())?;
        self.write(buffer, 0, values).inspect_err(|_| _ = self.heap.free(buffer.address()))?;
        Ok(buffer)
    }

    /// Frees a buffer. Its addresses will be used again, and its memory goes back to the host.
    pub fn free<T: Data>(&mut self, buffer: Buffer<T>) -> Result<(), Error> {
        self.check_handle(buffer.handle)?;
        self.free_at(buffer.address())
    }

    /// Copies `values` into a buffer, from its element number `first` on.
    pub fn write<T: Data>(&mut self, buffer: Buffer<T>, first: usize, values: &[T]) -> Result<(), Error> {
        let address = self.address_in(buffer, first, values.len())?;
        self.write_at(address, bytemuck::cast_slice(values))
    }

    /// Copies a whole buffer out.
    pub fn read<T: Data>(&self, buffer: Buffer<T>) -> Result<Vec<T>, Error> {
        self.check_handle(buffer.handle)?;
        let mut values = bytemuck::allocation::try_zeroed_vec(buffer.len()).map_err(|()| {
            Error::new("the host has no room for a copy of the buffer").of_kind(ErrorKind::OutOfMemory)
        })?;
        self.read_into(buffer, 0, &mut values)?;
        Ok(values)
    }

    /// Fills `target` from a buffer, from its element number `first` on.
    pub fn read_into<T: Data>(&self, buffer: Buffer<T>, first: usize, target: &mut [T]) -> Result<(), Error> {
        let address = self.address_in(buffer, first, target.len())?;
        self.heap.memory.read_into(address, bytemuck::cast_slice_mut(target))
    }

    /// A small record of each launch so far, with what went wrong and what is worth knowing.
    pub fn report(&self) -> &Report {
        self.reporter.report()
    }

    /// Returns the report and starts an empty one, so that a device can run for ever in constant memory. Launches go
    /// on being numbered from where they were.
    pub fn take_report(&mut self) -> Report {
        self.reporter.take()
    }

    /// How the host has done the work of all launches so far.
    pub fn host_work(&self) -> HostWork {
        self.work
    }

    fn serial_at(&self, address: u32) -> Option<u64> {
        self.heap.memory.buffers().starting_at(address).map(|buffer| buffer.serial)
    }

    pub(crate) fn check_handle(&self, handle: Handle) -> Result<(), Error> {
        if handle.device != self.id {
            Err(Error::new("the buffer belongs to another device"))
        } else if self.serial_at(handle.address) != Some(handle.serial) {
            Err(Error::new("the buffer has been freed"))
        } else {
            Ok(())
        }
    }

    /// The address of element `first`, if the buffer has `count` elements from there on.
    fn address_in<T: Data>(&self, buffer: Buffer<T>, first: usize, count: usize) -> Result<u32, Error> {
        self.check_handle(buffer.handle)?;
        if first.checked_add(count).is_none_or(|end| end > buffer.len()) {
            let length = buffer.len();
            return Err(Error::new(format!(
                "{count} elements from number {first} on do not fit in a buffer of {length}"
            )));
        }
        Ok(buffer.address().wrapping_add((first * size_of::<T>()) as u32))
    }

    pub(crate) fn write_at(&mut self, address: u32, bytes: &[u8]) -> Result<(), Error> {
        self.heap.memory.write(address, bytes)?;
        self.memory_changed(address.into()..u64::from(address) + bytes.len() as u64);
        Ok(())
    }

    pub(crate) fn free_at(&mut self, address: u32) -> Result<(), Error> {
        let range = self.heap.memory.buffers().starting_at(address).map(|buffer| buffer.range()).unwrap_or_default();
        if !self.heap.free(address) {
            return Err(Error::new(format!("no buffer starts at {address:#010x}")));
        }
        self.memory_changed(range);
        Ok(())
    }

    /// The host may change memory while a launch is paused, and that memory may hold code.
    fn memory_changed(&mut self, range: Range<u64>) {
        if let Some(in_progress) = &mut self.in_progress {
            in_progress.state.memory_changed(range, &self.heap.memory);
        }
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let in_progress = self.in_progress.as_ref().map(|in_progress| &in_progress.launch.kernel);
        f.debug_struct("Device")
            .field("launches", &self.reporter.launches())
            .field("in_progress", &in_progress)
            .finish_non_exhaustive()
    }
}
