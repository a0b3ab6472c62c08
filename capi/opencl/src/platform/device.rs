//! The handle of the one device, and the ways in which a program asks for it.

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;

use super::{PlatformId, list_one};
use crate::boundary::entries::FromC;
use crate::boundary::{In, Out, Result, address_of, require};
use crate::dispatch::DISPATCH;

const KNOWN_TYPES: cl_device_type = CL_DEVICE_TYPE_DEFAULT
    | CL_DEVICE_TYPE_CPU
    | CL_DEVICE_TYPE_GPU
    | CL_DEVICE_TYPE_ACCELERATOR
    | CL_DEVICE_TYPE_CUSTOM;

static DEVICE: &cl_icd_dispatch = &DISPATCH;

/// A handle that names the device.
pub struct DeviceId;

impl DeviceId {
    pub fn handle() -> cl_device_id {
        address_of(&DEVICE)
    }

    pub fn of_type(types: cl_device_type) -> Result<cl_device_id> {
        require(types == CL_DEVICE_TYPE_ALL || types != 0 && types & !KNOWN_TYPES == 0, CL_INVALID_DEVICE_TYPE)?;
        require(types & (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_DEFAULT) != 0, CL_DEVICE_NOT_FOUND)?;
        Ok(Self::handle())
    }

    pub fn check_all(handles: &[cl_device_id]) -> Result {
        require(handles.iter().all(|&handle| handle == Self::handle()), CL_INVALID_DEVICE)
    }

    pub fn check_optional_list(count: cl_uint, handles: In<cl_device_id>) -> Result {
        Self::check_all(&handles.optional_list(count).ok_or(CL_INVALID_VALUE)?)
    }
}

impl FromC<cl_device_id> for DeviceId {
    unsafe fn from_c(handle: cl_device_id) -> Result<Self> {
        Self::check_all(&[handle]).map(|()| Self)
    }
}

impl FromC<cl_device_id> for Option<DeviceId> {
    unsafe fn from_c(handle: cl_device_id) -> Result<Self> {
        if handle.is_null() { Ok(None) } else { DeviceId::check_all(&[handle]).map(|()| Some(DeviceId)) }
    }
}

pub fn get_ids(
    _: PlatformId,
    types: cl_device_type,
    room: cl_uint,
    ids: Out<cl_device_id>,
    count: Out<cl_uint>,
) -> Result {
    list_one(DeviceId::of_type(types), room, ids, count)
}
