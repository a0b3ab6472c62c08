//! The program's pointers.
//!
//! Only an entry point makes one. OpenCL says how far each reaches, mostly by another argument of the same call, and
//! the methods here must be given that length.

use std::ffi::{CStr, c_char, c_void};
use std::sync::Mutex;

use opencl_sys::{CL_INVALID_VALUE, CL_SUCCESS, cl_int};

use super::entries::{FromC, Made};
use super::{Result, locked};

/// Values that the program gives for the length of a call, or null.
#[derive(Clone, Copy)]
pub struct In<T>(*const T);

/// A place for a call's results, or null if the program does not want them.
pub struct Out<T>(*mut T);

/// Memory that a command may use after its call has returned, or a value that a callback is to be given.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct HostPointer(*mut u8);

// SAFETY: OpenCL lets a platform use such memory from any thread, until the command or the object has ended.
unsafe impl Send for HostPointer {}
// SAFETY: as above.
unsafe impl Sync for HostPointer {}

impl<T: Copy> In<T> {
    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// There are none behind a null pointer.
    pub fn values(self, count: usize) -> Option<Vec<T>> {
        (!self.is_null()).then(|| (0..count).map(|index| self.read(index)).collect())
    }

    /// A list that may be left out, as a count of 0 with a null pointer. There is none if only one of them says so.
    pub fn optional_list(self, count: u32) -> Option<Vec<T>> {
        (self.is_null() == (count == 0)).then(|| self.values(count as usize).unwrap_or_default())
    }

    /// A list that needs at least one value.
    pub fn list(self, count: u32) -> Result<Vec<T>> {
        self.values(count as usize).filter(|values| !values.is_empty()).ok_or(CL_INVALID_VALUE)
    }

    /// Pairs of a name and a value, with the 0 that ends them. A null pointer gives an empty list.
    pub fn properties(self) -> Vec<T>
    where
        T: Default + PartialEq,
    {
        if self.is_null() {
            return Vec::new();
        }
        let end = (0..).step_by(2).find(|&index| self.read(index) == T::default()).unwrap_or_default();
        self.values(end + 1).unwrap_or_default()
    }

    pub fn cast<U>(self) -> In<U> {
        In(self.0.cast())
    }

    /// The pointers in a list of them, each of which reaches as far as OpenCL says.
    pub fn pointers<U>(self, count: u32) -> Result<Vec<In<U>>>
    where
        T: Into<*const U>,
    {
        Ok(self.list(count)?.into_iter().map(|pointer| In(pointer.into())).collect())
    }

    fn read(self, index: usize) -> T {
        // SAFETY: the callers have made sure that the pointer is not null, and keep within its length.
        unsafe { self.0.add(index).read_unaligned() }
    }
}

impl In<c_char> {
    /// The bytes of a C string, without its 0.
    pub fn string(self) -> Option<Vec<u8>> {
        // SAFETY: the program has given a C string.
        (!self.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_bytes().to_vec())
    }
}

impl<T: Copy> Out<T> {
    pub const NOWHERE: Self = Self(std::ptr::null_mut());

    /// # Safety
    /// The pointer must be null, or lead to as many values as OpenCL says.
    pub unsafe fn new(pointer: *mut T) -> Self {
        Self(pointer)
    }

    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    pub fn put(&self, value: T) {
        self.put_all(&[value]);
    }

    pub fn put_all(&self, values: &[T]) {
        if !self.is_null() {
            // SAFETY: the callers keep within the room that the program has stated.
            unsafe { self.0.cast::<u8>().copy_from_nonoverlapping(values.as_ptr().cast(), size_of_val(values)) };
        }
    }

    /// The place that this one holds the address of.
    pub fn pointed_to(&self) -> Self {
        Self(if self.is_null() { self.0 } else { In(self.0.cast_const().cast()).read(0) })
    }
}

impl HostPointer {
    pub const NULL: Self = Self(std::ptr::null_mut());

    /// # Safety
    /// The memory must outlive every use of the pointer, and be written through it only if it may be.
    pub unsafe fn new(pointer: *const u8) -> Self {
        Self(pointer.cast_mut())
    }

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn offset(self, bytes: usize) -> Self {
        Self(self.0.wrapping_add(bytes))
    }

    pub fn as_c(self) -> *mut c_void {
        self.0.cast()
    }

    pub fn with_bytes<R>(self, length: usize, act: impl FnOnce(&[u8]) -> R) -> R {
        // SAFETY: the program leaves this memory alone while a command uses it, and commands run one at a time.
        act(unsafe { std::slice::from_raw_parts(self.0, length) })
    }

    pub fn with_bytes_mut<R>(self, length: usize, act: impl FnOnce(&mut [u8]) -> R) -> R {
        // SAFETY: as above.
        act(unsafe { std::slice::from_raw_parts_mut(self.0, length) })
    }

    /// The two ranges may overlap, as when a buffer is read into the memory that it was made on.
    pub fn copy_to(self, target: Self, length: usize) {
        if self != target {
            // SAFETY: as above.
            unsafe { self.0.copy_to(target.0, length) };
        }
    }
}

/// The functions that a program wants called when an object has been freed. The latest is called first.
#[derive(Default)]
pub struct Destructors(Mutex<Vec<Box<dyn FnOnce() + Send>>>);

impl Destructors {
    pub fn add(
        &self,
        handle: *mut c_void,
        callback: Option<unsafe extern "C" fn(*mut c_void, *mut c_void)>,
        data: HostPointer,
    ) -> Result {
        let (callback, handle) = (callback.ok_or(CL_INVALID_VALUE)?, HostPointer(handle.cast()));
        // SAFETY: these are the arguments that OpenCL gives such a callback.
        locked(&self.0).push(Box::new(move || unsafe { callback(handle.as_c(), data.as_c()) }));
        Ok(())
    }
}

impl Drop for Destructors {
    fn drop(&mut self) {
        let callbacks = std::mem::take(&mut *locked(&self.0));
        for callback in callbacks.into_iter().rev() {
            callback();
        }
    }
}

macro_rules! from_pointers {
    ($([$($generic:ident)?] $c:ty => $rust:ty),*) => {$(
        impl<$($generic)?> FromC<$c> for $rust {
            unsafe fn from_c(pointer: $c) -> Result<Self> {
                Ok(Self(pointer as _))
            }
        }
    )*};
}

from_pointers!(
    [T] *const T => In<T>,
    [T] *mut T => In<T>,
    [] *const c_void => In<u8>,
    [T] *mut T => Out<T>,
    [] *mut c_void => Out<u8>,
    [] *const c_void => HostPointer,
    [] *mut c_void => HostPointer
);

impl Made for HostPointer {
    fn into_c(self) -> (*mut c_void, cl_int) {
        (self.as_c(), CL_SUCCESS)
    }
}
