//! Typed handles to buffers in a device's global memory.

use std::marker::PhantomData;

use bytemuck::Pod;
use ventus_base::Error;

/// A type whose values can go to a kernel, in a buffer or as an argument.
///
/// The integers and floats have it, and so do arrays of them, which stand for OpenCL's vectors: `[f32; 4]` is a `float4`
/// and also a `float3`. For a struct, derive [`bytemuck::Pod`], lay it out with `#[repr(C)]`, and write an empty `impl`.
pub trait Data: Pod {
    /// The scalar that the type is made of, spelled as in Rust. Where it is given, and the kernel's signature is known,
    /// a launch refuses an argument of the wrong type.
    const SCALAR: Option<&'static str> = None;
}

macro_rules! scalars {
    ($($scalar:ident),*) => {
        $(impl Data for $scalar {
            const SCALAR: Option<&'static str> = Some(stringify!($scalar));
        })*
    };
}

use half::f16;
scalars!(i8, u8, i16, u16, i32, u32, i64, u64, f16, f32, f64);

impl<T: Data, const N: usize> Data for [T; N]
where
    [T; N]: Pod,
{
    const SCALAR: Option<&'static str> = T::SCALAR;
}

/// Tells one buffer from every other that any device has ever had.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Handle {
    pub device: u64,
    pub serial: u64,
    pub address: u32,
    pub bytes: u32,
}

/// A buffer of `T`s in the global memory of one [`Device`](crate::Device).
///
/// It is only a handle: a copy means the same buffer, and dropping one frees nothing. Using it after
/// [`Device::free`](crate::Device::free), or on another device, is an error.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Buffer<T> {
    pub(crate) handle: Handle,
    element: PhantomData<T>,
}

impl<T: Data> Buffer<T> {
    pub(crate) fn new(handle: Handle) -> Self {
        Self { handle, element: PhantomData }
    }

    /// The number of `T`s that it holds.
    pub fn len(&self) -> usize {
        self.handle.bytes as usize / size_of::<T>().max(1)
    }

    /// Whether it holds nothing.
    pub fn is_empty(&self) -> bool {
        self.handle.bytes == 0
    }

    /// The address at which kernels see it.
    pub fn address(&self) -> u32 {
        self.handle.address
    }

    /// The same bytes as another type, whose size must divide theirs.
    pub fn cast<U: Data>(self) -> Result<Buffer<U>, Error> {
        let (bytes, size) = (self.handle.bytes as usize, size_of::<U>());
        if !bytes.is_multiple_of(size) {
            return Err(Error::new(format!("a buffer of {bytes} bytes is no whole number of {size}-byte elements")));
        }
        Ok(Buffer::new(self.handle))
    }
}
