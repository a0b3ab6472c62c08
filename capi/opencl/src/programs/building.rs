//! Building, compiling and linking programs. Each has ended when its call returns.

use std::ffi::{OsString, c_char, c_void};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use opencl_sys::*;
use ventus_base::Error;
use ventus_compiler::toolchain::{BuildFlags, separate};
use ventus_program::Program as Executable;

use super::binary::{Binary, SOURCE_NAME, Unlinked};
use super::program::{Origin, Program};
use crate::boundary::entries::Made;
use crate::boundary::{HostPointer, In, Ref, Result, Shared, locked, require};
use crate::gpu::Gpu;
use crate::platform::context::Context;
use crate::platform::device::DeviceId;

/// The compiler recurses, and the program's own thread may have a small stack.
const STACK_BYTES: usize = 64 << 20;
const LIBRARY_OPTION: &str = "-create-library";
/// This is an option only beside [`LIBRARY_OPTION`].
const PASSING_OPTION: &str = "-enable-link-options";
/// These only permit, and linking makes no use of them.
const LINK_OPTIONS: [&str; 7] = [
    "-cl-denorms-are-zero",
    "-cl-no-signed-zeros",
    "-cl-no-signed-zeroes",
    "-cl-unsafe-math-optimizations",
    "-cl-finite-math-only",
    "-cl-fast-relaxed-math",
    "-cl-no-subgroup-ifp",
];

type DoneCallback = Option<unsafe extern "C" fn(cl_program, *mut c_void)>;
/// A binary, and the warnings of making it.
type Outcome = std::result::Result<(Binary, Vec<String>), Error>;

/// The arguments that all three calls have.
struct Request {
    options: Option<String>,
    callback: DoneCallback,
    data: HostPointer,
}

/// A link that fails still gives a program, for its log.
pub struct Linked(Ref<Program>, Result);

impl Made for Linked {
    fn into_c(self) -> (*mut c_void, cl_int) {
        (self.0.hand_out(), self.1.err().unwrap_or(CL_SUCCESS))
    }
}

impl Request {
    fn new(
        count: cl_uint,
        devices: In<cl_device_id>,
        options: In<c_char>,
        callback: DoneCallback,
        data: HostPointer,
    ) -> Result<Self> {
        require(callback.is_some() || data.is_null(), CL_INVALID_VALUE)?;
        DeviceId::check_optional_list(count, devices)?;
        let options = options.string().map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Ok(Self { options, callback, data })
    }

    /// A refusal is the program's log too, since that is where programs look.
    fn flags(&self, program: &Program, invalid: cl_int) -> Result<BuildFlags> {
        flags_with(self.options.as_deref().unwrap_or_default()).or_else(|error| {
            self.begin(program)?;
            conclude(program, &Err(error.clone()));
            Err(program.context.refuse(invalid, error))
        })
    }

    fn begin(&self, program: &Program) -> Result {
        let mut state = locked(&program.state);
        require(state.kernels == 0 && state.status != CL_BUILD_IN_PROGRESS, CL_INVALID_OPERATION)?;
        (state.status, state.options) = (CL_BUILD_IN_PROGRESS, self.options.clone());
        Ok(())
    }

    fn carry_out(&self, program: &Ref<Program>, failure: cl_int, make: impl FnOnce() -> Outcome + Send) -> Result {
        self.begin(program)?;
        let outcome = std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, make);
            let thread = thread.map_err(|cause| Error::new(format!("cannot start the compiler's thread: {cause}")))?;
            thread.join().unwrap_or_else(|_| Err(Error::new("this is a bug in ventus-emu's compiler")))
        });
        conclude(program, &outcome);
        let result = outcome.map(drop).map_err(|error| {
            program.context.refuse(failure, format!("a program did not build:\n{error}").replace('\n', "\n  "))
        });
        if let Some(callback) = self.callback {
            // SAFETY: these are the arguments that OpenCL gives such a callback.
            unsafe { callback(program.handle(), self.data.as_c()) };
        }
        result
    }
}

fn conclude(program: &Program, outcome: &Outcome) {
    let labelled = |label: &str, line: &str| match line.split_once(": ") {
        Some((place, message)) => format!("{place}: {label}: {message}\n"),
        None => format!("{label}: {line}\n"),
    };
    let mut state = locked(&program.state);
    (state.status, state.binary, state.log) = match outcome {
        Ok((binary, warnings)) => {
            (CL_BUILD_SUCCESS, Some(binary.clone()), warnings.iter().map(|line| labelled("warning", line)).collect())
        }
        Err(error) => (CL_BUILD_ERROR, None, error.to_string().lines().map(|line| labelled("error", line)).collect()),
    };
}

fn flags_with(options: &str) -> std::result::Result<BuildFlags, Error> {
    let gpu = Gpu::get();
    let mut flags = BuildFlags { revision: gpu.machine().revision, ..BuildFlags::default() };
    flags.add_options(options)?;
    flags.add_options(&gpu.build_options)?;
    Ok(flags)
}

fn executable(program: Executable) -> (Binary, Vec<String>) {
    let warnings = program.warnings.clone();
    (Binary::Executable(Arc::new(program)), warnings)
}

fn link_objects(objects: &[String], flags: &BuildFlags) -> Outcome {
    let built = separate::link(Path::new(SOURCE_NAME), objects, flags)?;
    let program = Executable::parse(Path::new(SOURCE_NAME), built.elf)?;
    Ok((Binary::Executable(Arc::new(program)), built.warnings))
}

pub fn build(
    program: Ref<Program>,
    device_count: cl_uint,
    devices: In<cl_device_id>,
    options: In<c_char>,
    callback: DoneCallback,
    data: HostPointer,
) -> Result {
    let request = Request::new(device_count, devices, options, callback, data)?;
    require(!matches!(program.origin, Origin::Link), CL_INVALID_OPERATION)?;
    let flags = request.flags(&program, CL_INVALID_BUILD_OPTIONS)?;
    request.carry_out(&program, CL_BUILD_PROGRAM_FAILURE, || match &program.origin {
        Origin::Source(text) => Executable::build_text(Path::new(SOURCE_NAME), text, &flags).map(executable),
        Origin::Binary(Binary::Unlinked(unlinked)) => link_objects(&unlinked.objects, &flags),
        Origin::Binary(ready) => Ok((ready.clone(), Vec::new())),
        Origin::Link => unreachable!("that has been refused"),
    })
}

pub fn compile(
    program: Ref<Program>,
    device_count: cl_uint,
    devices: In<cl_device_id>,
    options: In<c_char>,
    header_count: cl_uint,
    headers: In<cl_program>,
    header_names: In<*const c_char>,
    callback: DoneCallback,
    data: HostPointer,
) -> Result {
    let request = Request::new(device_count, devices, options, callback, data)?;
    let headers = named_headers(header_count, headers, header_names)?;
    let text = program.source().ok_or(CL_INVALID_OPERATION)?;
    let flags = request.flags(&program, CL_INVALID_COMPILER_OPTIONS)?;
    request.carry_out(&program, CL_COMPILE_PROGRAM_FAILURE, || {
        let object = separate::compile(Path::new(SOURCE_NAME), text, headers, &flags)?;
        Ok((Binary::Unlinked(Unlinked { is_library: false, objects: vec![object.ir] }), object.warnings))
    })
}

/// Of several headers with one name, the first counts.
fn named_headers(
    count: cl_uint,
    programs: In<cl_program>,
    names: In<*const c_char>,
) -> Result<Vec<(PathBuf, Vec<u8>)>> {
    let programs = programs.optional_list(count).ok_or(CL_INVALID_VALUE)?;
    let names = if count == 0 && names.is_null() { Vec::new() } else { names.pointers::<c_char>(count)? };
    let mut headers = Vec::new();
    for (handle, name) in programs.into_iter().zip(names) {
        let name = PathBuf::from(OsString::from_vec(name.string().ok_or(CL_INVALID_VALUE)?));
        let text = Shared::<Program>::find(handle)?.source().ok_or(CL_INVALID_OPERATION)?.to_vec();
        if headers.iter().all(|(earlier, _)| *earlier != name) {
            headers.push((name, text));
        }
    }
    Ok(headers)
}

pub fn link(
    context: Ref<Context>,
    device_count: cl_uint,
    devices: In<cl_device_id>,
    options: In<c_char>,
    input_count: cl_uint,
    inputs: In<cl_program>,
    callback: DoneCallback,
    data: HostPointer,
) -> Result<Linked> {
    let request = Request::new(device_count, devices, options, callback, data)?;
    let mut objects = Vec::new();
    for handle in inputs.list(input_count)? {
        let input = Shared::<Program>::find(handle)?;
        let state = locked(&input.state);
        match &state.binary {
            Some(Binary::Unlinked(unlinked)) if state.status != CL_BUILD_IN_PROGRESS => {
                objects.extend_from_slice(&unlinked.objects);
            }
            _ => return Err(CL_INVALID_OPERATION),
        }
    }
    let mut words = request.options.as_deref().unwrap_or_default().split_whitespace();
    let is_library = words.clone().any(|word| word == LIBRARY_OPTION);
    let is_known =
        |word| LINK_OPTIONS.contains(&word) || is_library && [LIBRARY_OPTION, PASSING_OPTION].contains(&word);
    if let Some(word) = words.find(|&word| !is_known(word)) {
        return Err(context.refuse(CL_INVALID_LINKER_OPTIONS, format!("{word} is not an option of this link")));
    }
    let program = Program::new(context, Origin::Link);
    let result = request.carry_out(&program, CL_LINK_PROGRAM_FAILURE, || {
        if is_library {
            Ok((Binary::Unlinked(Unlinked { is_library, objects }), Vec::new()))
        } else {
            link_objects(&objects, &flags_with("")?)
        }
    });
    Ok(Linked(program, result))
}
