//! Contexts. All of them share the one device.

use std::ffi::{CString, c_char, c_void};

use opencl_sys::*;

use super::PlatformId;
use super::device::DeviceId;
use crate::boundary::{Destructors, HostPointer, In, Info, Object, Out, Ref, Result, Shared, require};
use crate::gpu::Gpu;

type ErrorCallback = Option<unsafe extern "C" fn(*const c_char, *const c_void, usize, *mut c_void)>;

pub struct Context {
    properties: Vec<cl_context_properties>,
    error_callback: ErrorCallback,
    callback_data: HostPointer,
    destructors: Destructors,
}

impl Object for Context {
    const INVALID: cl_int = CL_INVALID_CONTEXT;
}

impl Context {
    /// Passes a message to the program's callback, if it has one. No lock may be held.
    pub fn notify(&self, message: &str) {
        if let Some(callback) = self.error_callback {
            let message = CString::new(message.replace('\0', " ")).unwrap_or_default();
            // SAFETY: these are the arguments that OpenCL gives such a callback.
            unsafe { callback(message.as_ptr(), std::ptr::null(), 0, self.callback_data.as_c()) };
        }
    }

    /// Returns `code`, having said why to the program and in the report. A code alone would leave the user guessing.
    pub fn refuse(&self, code: cl_int, why: impl ToString) -> cl_int {
        let why = why.to_string();
        Gpu::get().reports.refused(&why);
        self.notify(&why);
        code
    }

    pub fn check_same(&self, other: &Self) -> Result {
        require(std::ptr::eq(self, other), CL_INVALID_CONTEXT)
    }
}

fn check_properties(properties: &[cl_context_properties]) -> Result {
    let pairs = properties.as_chunks().0;
    for (index, &[name, value]) in pairs.iter().enumerate() {
        require(pairs[..index].iter().all(|[earlier, _]| *earlier != name), CL_INVALID_PROPERTY)?;
        match name {
            CL_CONTEXT_PLATFORM => require(value as usize == PlatformId::handle().addr(), CL_INVALID_PLATFORM)?,
            CL_CONTEXT_INTEROP_USER_SYNC => require(matches!(value, 0 | 1), CL_INVALID_PROPERTY)?,
            _ => return Err(CL_INVALID_PROPERTY),
        }
    }
    Ok(())
}

fn new_context(
    properties: In<cl_context_properties>,
    callback: ErrorCallback,
    data: HostPointer,
) -> Result<Ref<Context>> {
    let properties = properties.properties();
    check_properties(&properties)?;
    require(callback.is_some() || data.is_null(), CL_INVALID_VALUE)?;
    let destructors = Destructors::default();
    Ok(Shared::new(Context { properties, error_callback: callback, callback_data: data, destructors }))
}

pub fn create(
    properties: In<cl_context_properties>,
    count: cl_uint,
    devices: In<cl_device_id>,
    callback: ErrorCallback,
    data: HostPointer,
) -> Result<Ref<Context>> {
    let context = new_context(properties, callback, data)?;
    DeviceId::check_all(&devices.list(count)?).map(|()| context)
}

pub fn create_from_type(
    properties: In<cl_context_properties>,
    types: cl_device_type,
    callback: ErrorCallback,
    data: HostPointer,
) -> Result<Ref<Context>> {
    let context = new_context(properties, callback, data)?;
    DeviceId::of_type(types).map(|_| context)
}

pub fn set_destructor(
    context: Ref<Context>,
    callback: Option<unsafe extern "C" fn(cl_context, *mut c_void)>,
    data: HostPointer,
) -> Result {
    context.destructors.add(context.handle(), callback, data)
}

pub fn get_info(context: Ref<Context>, name: cl_context_info) -> Result<Info> {
    Ok(match name {
        CL_CONTEXT_REFERENCE_COUNT => Info::uint(context.reference_count()),
        CL_CONTEXT_NUM_DEVICES => Info::uint(1),
        CL_CONTEXT_DEVICES => Info::pointer(DeviceId::handle()),
        CL_CONTEXT_PROPERTIES => Info::list(&context.properties),
        _ => return Err(CL_INVALID_VALUE),
    })
}

/// There are none.
pub fn get_image_formats(
    _: Ref<Context>,
    _: cl_mem_flags,
    _: cl_mem_object_type,
    room: cl_uint,
    formats: Out<cl_image_format>,
    count: Out<cl_uint>,
) -> Result {
    require(room > 0 || formats.is_null(), CL_INVALID_VALUE)?;
    count.put(0);
    Ok(())
}
