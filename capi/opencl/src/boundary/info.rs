//! The answer to a query such as `clGetDeviceInfo`.

use std::ffi::c_void;

use bytemuck::NoUninit;
use opencl_sys::{CL_INVALID_VALUE, CL_NAME_VERSION_MAX_NAME_SIZE, cl_bool, cl_version};

use super::{Out, Result, require};

pub enum Info {
    Bytes(Vec<u8>),
    /// The program gives a pointer to where these bytes are to go, as it does for a binary.
    Indirect(Vec<u8>),
}

/// The constructors name their types, since the size of an answer is part of the interface.
impl Info {
    pub fn list<T: NoUninit>(values: &[T]) -> Self {
        Self::Bytes(bytemuck::cast_slice(values).to_vec())
    }

    pub fn int(value: i32) -> Self {
        Self::list(&[value])
    }

    pub fn uint(value: u32) -> Self {
        Self::list(&[value])
    }

    pub fn ulong(value: u64) -> Self {
        Self::list(&[value])
    }

    pub fn size(value: usize) -> Self {
        Self::list(&[value])
    }

    pub fn flag(value: bool) -> Self {
        Self::uint(cl_bool::from(value))
    }

    pub fn pointer(value: *mut c_void) -> Self {
        Self::size(value.expose_provenance())
    }

    pub fn null() -> Self {
        Self::size(0)
    }

    pub fn empty() -> Self {
        Self::Bytes(Vec::new())
    }

    pub fn text(text: impl AsRef<[u8]>) -> Self {
        Self::Bytes([text.as_ref(), &[0]].concat())
    }

    /// A list of `cl_name_version`.
    pub fn versioned<'a>(names: impl IntoIterator<Item = (&'a str, cl_version)>) -> Self {
        let mut bytes = Vec::new();
        for (name, version) in names {
            bytes.extend(version.to_ne_bytes());
            bytes.extend(name.bytes().chain(std::iter::repeat(0)).take(CL_NAME_VERSION_MAX_NAME_SIZE));
        }
        Self::Bytes(bytes)
    }

    pub fn deliver(self, room: usize, value: Out<u8>, size: Out<usize>) -> Result {
        let length = match &self {
            Self::Bytes(bytes) => bytes.len(),
            Self::Indirect(_) => size_of::<*mut u8>(),
        };
        require(value.is_null() || room >= length, CL_INVALID_VALUE)?;
        match &self {
            Self::Bytes(bytes) => value.put_all(bytes),
            Self::Indirect(bytes) => value.pointed_to().put_all(bytes),
        }
        size.put(length);
        Ok(())
    }
}
