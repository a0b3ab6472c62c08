//! A typed request to launch a kernel.

use ventus_base::Error;
use ventus_program::{self as program, Element, Extents, Grid, Invocation, Pointee};
use ventus_report::Mode;

use crate::buffer::{Buffer, Data, Handle};
use crate::module::Module;

/// A kernel with its sizes and arguments. [`Module::call`] makes one, and a device can launch it any number of times.
///
/// Nothing is checked until then, so all mistakes are reported by [`Device::run`](crate::Device::run) or
/// [`Device::start`](crate::Device::start).
#[derive(Debug, Clone)]
#[must_use = "a call does nothing until a device runs it"]
pub struct Call {
    module: Module,
    kernel: String,
    global: Vec<u32>,
    local: Option<Vec<u32>>,
    offset: Option<Vec<u32>>,
    arguments: Vec<Argument>,
    pub(crate) mode: Option<Mode>,
}

/// What one parameter of a kernel receives. Numbers, arrays, structs and buffers convert to it.
#[derive(Debug, Clone)]
pub struct Argument {
    passed: program::Argument,
    /// A buffer's handle, and the scalar that it holds.
    buffer: Option<(Handle, Option<Element>)>,
}

impl Module {
    /// A launch of `kernel` over `global` work-items, in one to three dimensions.
    pub fn call(&self, kernel: &str, global: &[u32]) -> Call {
        let (local, offset, arguments, mode) = Default::default();
        Call {
            module: self.clone(),
            kernel: kernel.to_owned(),
            global: global.to_vec(),
            local,
            offset,
            arguments,
            mode,
        }
    }
}

impl Call {
    /// Sets the size of a work-group. The default is the largest that divides the global size and fits the machine.
    pub fn local(self, size: &[u32]) -> Self {
        Self { local: Some(size.to_vec()), ..self }
    }

    /// Sets the global id of the first work-item. The default is 0.
    pub fn offset(self, first_id: &[u32]) -> Self {
        Self { offset: Some(first_id.to_vec()), ..self }
    }

    /// Adds the argument for the next parameter.
    pub fn arg(mut self, argument: impl Into<Argument>) -> Self {
        self.arguments.push(argument.into());
        self
    }

    /// Runs this launch in the given mode, whatever the device's options say.
    pub fn mode(self, mode: Mode) -> Self {
        Self { mode: Some(mode), ..self }
    }

    /// The buffers among the arguments, each with its index.
    pub(crate) fn buffers(&self) -> impl Iterator<Item = (usize, Handle)> {
        self.arguments.iter().enumerate().filter_map(|(index, argument)| Some((index, argument.buffer?.0)))
    }

    /// Checks the sizes, and holds the arguments against the kernel's signature.
    pub(crate) fn to_invocation(&self) -> Result<Invocation, Error> {
        let extents = |sizes: &Option<Vec<u32>>| sizes.as_deref().map(Extents::new).transpose();
        let grid =
            Grid::new(&Extents::new(&self.global)?, extents(&self.local)?.as_ref(), extents(&self.offset)?.as_ref())?;
        let arguments = self.arguments.iter().map(|argument| argument.passed.clone()).collect();
        let pointee_at = |address| {
            let mut buffers = self.arguments.iter().filter_map(|argument| argument.buffer);
            let element = buffers.find(|(handle, _)| handle.address == address).and_then(|(_, element)| element);
            Pointee { element, is_packed: false }
        };
        Invocation::new(self.module.program.clone(), Some(&self.kernel), grid, arguments, pointee_at)
    }
}

impl Argument {
    /// A null pointer.
    pub fn null() -> Self {
        Self { passed: program::Argument::Pointer(0), buffer: None }
    }

    /// A value given as its bytes, for a caller that learns its type only when it runs.
    pub fn bytes(value: &[u8]) -> Self {
        Self { passed: program::Argument::Value(value.to_vec(), None), buffer: None }
    }

    /// A `__local` buffer of this many bytes. Each work-group gets one of its own.
    pub fn local(bytes: u32) -> Self {
        Self { passed: program::Argument::Local(bytes), buffer: None }
    }
}

impl<T: Data> From<T> for Argument {
    fn from(value: T) -> Self {
        Self { passed: program::Argument::Value(bytemuck::bytes_of(&value).to_vec(), element_of::<T>()), buffer: None }
    }
}

impl<T: Data> From<Buffer<T>> for Argument {
    fn from(Buffer { handle, .. }: Buffer<T>) -> Self {
        Self { passed: program::Argument::Pointer(handle.address), buffer: Some((handle, element_of::<T>())) }
    }
}

fn element_of<T: Data>() -> Option<Element> {
    T::SCALAR?.parse().ok()
}
