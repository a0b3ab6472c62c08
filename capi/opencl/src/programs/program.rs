//! Program objects: making them, and asking about them.

use std::ffi::{c_char, c_uchar};
use std::sync::{Arc, Mutex};

use opencl_sys::*;

use super::binary::Binary;
use crate::boundary::{In, Info, Object, Out, Ref, Result, Shared, locked};
use crate::platform::context::Context;
use crate::platform::device::DeviceId;

pub struct Program {
    pub context: Ref<Context>,
    pub(super) origin: Origin,
    pub(super) state: Mutex<State>,
}

pub(super) enum Origin {
    Source(Vec<u8>),
    Binary(Binary),
    Link,
}

pub(super) struct State {
    pub status: cl_build_status,
    /// There are none where the program gave a null pointer.
    pub options: Option<String>,
    pub log: String,
    pub binary: Option<Binary>,
    /// The number of its kernel objects. It cannot be built again while there are any.
    pub kernels: usize,
}

impl Object for Program {
    const INVALID: cl_int = CL_INVALID_PROGRAM;
}

impl Program {
    pub(super) fn new(context: Ref<Context>, origin: Origin) -> Ref<Self> {
        let binary = if let Origin::Binary(binary) = &origin { Some(binary.clone()) } else { None };
        let state = State { status: CL_BUILD_NONE, options: None, log: String::new(), binary, kernels: 0 };
        Shared::new(Self { context, origin, state: Mutex::new(state) })
    }

    pub(super) fn source(&self) -> Option<&[u8]> {
        if let Origin::Source(text) = &self.origin { Some(text) } else { None }
    }
}

impl State {
    pub fn executable(&self) -> Result<&Arc<ventus_program::Program>> {
        match &self.binary {
            Some(Binary::Executable(program)) if self.status != CL_BUILD_IN_PROGRESS => Ok(program),
            _ => Err(CL_INVALID_PROGRAM_EXECUTABLE),
        }
    }

    fn binary_bytes(&self) -> Vec<u8> {
        self.binary.as_ref().map(Binary::to_bytes).unwrap_or_default()
    }
}

pub fn create_with_source(
    context: Ref<Context>,
    count: cl_uint,
    strings: In<*const c_char>,
    lengths: In<usize>,
) -> Result<Ref<Program>> {
    let strings = strings.pointers::<c_char>(count)?;
    let lengths = lengths.values(strings.len()).unwrap_or_else(|| vec![0; strings.len()]);
    let mut text = Vec::new();
    for (string, length) in strings.into_iter().zip(lengths) {
        let bytes = if length == 0 { string.string() } else { string.cast().values(length) };
        // Many programs count the 0 at the end of a string.
        text.extend(bytes.ok_or(CL_INVALID_VALUE)?.into_iter().take_while(|&byte| byte != 0));
    }
    Ok(Program::new(context, Origin::Source(text)))
}

pub fn create_with_binary(
    context: Ref<Context>,
    count: cl_uint,
    devices: In<cl_device_id>,
    lengths: In<usize>,
    binaries: In<*const c_uchar>,
    statuses: Out<cl_int>,
) -> Result<Ref<Program>> {
    DeviceId::check_all(&devices.list(count)?)?;
    let parse = |(bytes, length): (In<u8>, usize)| {
        Binary::parse(bytes.values(length).filter(|_| length > 0).ok_or(CL_INVALID_VALUE)?).ok_or(CL_INVALID_BINARY)
    };
    let parsed: Vec<_> = binaries.pointers(count)?.into_iter().zip(lengths.list(count)?).map(parse).collect();
    statuses.put_all(&Vec::from_iter(parsed.iter().map(|one| one.as_ref().err().copied().unwrap_or(CL_SUCCESS))));
    let mut binaries = parsed.into_iter().collect::<Result<Vec<_>>>()?;
    Ok(Program::new(context, Origin::Binary(binaries.swap_remove(0))))
}

/// The device has no built-in kernel, so every name is unknown.
pub fn create_with_built_in_kernels(
    _: Ref<Context>,
    count: cl_uint,
    devices: In<cl_device_id>,
    _: In<c_char>,
) -> Result<Ref<Program>> {
    DeviceId::check_all(&devices.list(count)?)?;
    Err(CL_INVALID_VALUE)
}

pub fn get_info(program: Ref<Program>, name: cl_program_info) -> Result<Info> {
    let state = locked(&program.state);
    Ok(match name {
        CL_PROGRAM_REFERENCE_COUNT => Info::uint(program.reference_count()),
        CL_PROGRAM_CONTEXT => Info::pointer(program.context.handle()),
        CL_PROGRAM_NUM_DEVICES => Info::uint(1),
        CL_PROGRAM_DEVICES => Info::pointer(DeviceId::handle()),
        CL_PROGRAM_SOURCE => Info::text(program.source().unwrap_or_default()),
        CL_PROGRAM_IL => Info::empty(),
        CL_PROGRAM_BINARY_SIZES => Info::size(state.binary_bytes().len()),
        CL_PROGRAM_BINARIES => Info::Indirect(state.binary_bytes()),
        CL_PROGRAM_NUM_KERNELS => Info::size(state.executable()?.kernels.len()),
        CL_PROGRAM_KERNEL_NAMES => {
            Info::text(Vec::from_iter(state.executable()?.kernels.iter().map(|kernel| &*kernel.name)).join(";"))
        }
        CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT => {
            state.executable().map(|_| Info::flag(false))?
        }
        _ => return Err(CL_INVALID_VALUE),
    })
}

pub fn get_build_info(program: Ref<Program>, _: DeviceId, name: cl_program_build_info) -> Result<Info> {
    let state = locked(&program.state);
    Ok(match name {
        CL_PROGRAM_BUILD_STATUS => Info::int(state.status),
        CL_PROGRAM_BUILD_OPTIONS => Info::text(state.options.as_deref().unwrap_or_default()),
        CL_PROGRAM_BUILD_LOG => Info::text(&state.log),
        CL_PROGRAM_BINARY_TYPE => {
            Info::uint(state.binary.as_ref().map_or(CL_PROGRAM_BINARY_TYPE_NONE, Binary::binary_type))
        }
        CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => {
            let sections = state.executable().into_iter().flat_map(|executable| &executable.sections);
            Info::size(sections.filter(|section| !section.executable).map(|section| section.size as usize).sum())
        }
        _ => return Err(CL_INVALID_VALUE),
    })
}
