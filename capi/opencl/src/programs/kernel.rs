//! Kernel objects and their arguments.

use std::ffi::c_char;
use std::sync::{Arc, Mutex, Weak};

use opencl_sys::*;
use ventus_compiler::signature::{Parameter, Passing, Signature};
use ventus_program::{Argument, Program as Executable};

use super::program::{Program, State};
use crate::boundary::{In, Object, Out, Ref, Result, Shared, locked, require};
use crate::memory::buffer::Buffer;

pub struct Kernel {
    pub(super) program: Ref<Program>,
    pub(super) executable: Arc<Executable>,
    /// Its place among the executable's kernels.
    index: usize,
    arguments: Mutex<Vec<Option<Setting>>>,
}

#[derive(Clone)]
enum Setting {
    Plain(Argument),
    /// A kernel does not keep its buffers alive. A launch does.
    Buffer(Weak<Shared<Buffer>>),
}

impl Object for Kernel {
    const INVALID: cl_int = CL_INVALID_KERNEL;
}

impl Kernel {
    /// `state` is the program's.
    fn new(program: &Ref<Program>, state: &mut State, index: usize) -> Result<Ref<Self>> {
        let executable = state.executable()?.clone();
        let arguments = Mutex::new(vec![None; signature_of(&executable.kernels[index]).parameters.len()]);
        state.kernels += 1;
        Ok(Shared::new(Self { program: program.clone(), executable, index, arguments }))
    }

    pub(super) fn code(&self) -> &ventus_program::Kernel {
        &self.executable.kernels[self.index]
    }

    pub(super) fn signature(&self) -> &Signature {
        signature_of(self.code())
    }

    pub(super) fn parameter(&self, index: cl_uint) -> Result<&Parameter> {
        self.signature().parameters.get(index as usize).ok_or(CL_INVALID_ARG_INDEX)
    }

    /// The arguments as they are now, and the buffers among them.
    pub(super) fn arguments(&self) -> Result<(Vec<Argument>, Vec<Ref<Buffer>>)> {
        let settings = locked(&self.arguments).clone();
        let (mut arguments, mut buffers) = (Vec::new(), Vec::new());
        for setting in settings {
            arguments.push(match setting.ok_or(CL_INVALID_KERNEL_ARGS)? {
                Setting::Plain(argument) => argument,
                Setting::Buffer(buffer) => {
                    let buffer = buffer.upgrade().ok_or(CL_INVALID_KERNEL_ARGS)?;
                    let address = buffer.address();
                    buffers.push(buffer);
                    Argument::Pointer(address)
                }
            });
        }
        Ok((arguments, buffers))
    }

    /// Its own variables in local memory, and the local arguments that have been set.
    pub(super) fn local_bytes(&self) -> u64 {
        let size =
            |setting: &Setting| if let Setting::Plain(Argument::Local(size)) = *setting { size.into() } else { 0 };
        u64::from(self.signature().local_bytes) + locked(&self.arguments).iter().flatten().map(size).sum::<u64>()
    }
}

impl Drop for Kernel {
    fn drop(&mut self) {
        locked(&self.program.state).kernels -= 1;
    }
}

fn signature_of(kernel: &ventus_program::Kernel) -> &Signature {
    kernel.signature.as_ref().expect("a binary has the signature of every kernel")
}

pub fn create(program: Ref<Program>, name: In<c_char>) -> Result<Ref<Kernel>> {
    let mut state = locked(&program.state);
    let kernels = &state.executable()?.kernels;
    let name = name.string().ok_or(CL_INVALID_VALUE)?;
    let index = kernels.iter().position(|kernel| kernel.name.as_bytes() == name).ok_or(CL_INVALID_KERNEL_NAME)?;
    Kernel::new(&program, &mut state, index)
}

pub fn create_all(program: Ref<Program>, room: cl_uint, handles: Out<cl_kernel>, count: Out<cl_uint>) -> Result {
    let mut state = locked(&program.state);
    let total = state.executable()?.kernels.len();
    if !handles.is_null() {
        require(room as usize >= total, CL_INVALID_VALUE)?;
        let made = (0..total).map(|index| Ok(Kernel::new(&program, &mut state, index)?.hand_out()));
        handles.put_all(&made.collect::<Result<Vec<_>>>()?);
    }
    count.put(total as cl_uint);
    Ok(())
}

pub fn clone(kernel: Ref<Kernel>) -> Result<Ref<Kernel>> {
    let copy = Kernel::new(&kernel.program, &mut locked(&kernel.program.state), kernel.index)?;
    locked(&copy.arguments).clone_from(&locked(&kernel.arguments));
    Ok(copy)
}

pub fn set_argument(kernel: Ref<Kernel>, index: cl_uint, size: usize, value: In<u8>) -> Result {
    let parameter = kernel.parameter(index)?;
    if parameter.r#type.rsplit(' ').next() == Some("sampler_t") {
        return Err(if size == size_of::<cl_sampler>() { CL_INVALID_SAMPLER } else { CL_INVALID_ARG_SIZE });
    }
    let setting = match parameter.passing {
        Passing::Value => {
            require(!value.is_null(), CL_INVALID_ARG_VALUE)?;
            require(size == parameter.bytes, CL_INVALID_ARG_SIZE)?;
            Setting::Plain(Argument::Value(value.values(size).unwrap_or_default(), None))
        }
        Passing::Local => {
            require(value.is_null(), CL_INVALID_ARG_VALUE)?;
            require(size > 0, CL_INVALID_ARG_SIZE)?;
            // A size that is too large is refused with the launch.
            Setting::Plain(Argument::Local(size.try_into().unwrap_or(u32::MAX)))
        }
        Passing::Buffer => {
            require(size == size_of::<cl_mem>(), CL_INVALID_ARG_SIZE)?;
            match value.cast::<cl_mem>().values(1).as_deref() {
                Some(&[handle]) if !handle.is_null() => Setting::Buffer(Arc::downgrade(&Shared::find(handle)?)),
                _ => Setting::Plain(Argument::Pointer(0)),
            }
        }
    };
    locked(&kernel.arguments)[index as usize] = Some(setting);
    Ok(())
}
