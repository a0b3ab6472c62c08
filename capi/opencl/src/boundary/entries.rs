//! Makes C functions of Rust ones.
//!
//! Every entry point converts its arguments from left to right, which refuses a bad handle, keeps the host's float mode
//! out of the call, and catches a panic. The compiler holds each function against the C type of its slot.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};

use opencl_sys::{CL_INVALID_OPERATION, CL_OUT_OF_RESOURCES, CL_SUCCESS, cl_event, cl_int, cl_uint};
use ventus_isa::DefaultFloatMode;

use super::{Info, Out, Result};
use crate::commands::Events;

/// A parameter's type in Rust, given its type in C.
pub trait FromC<C>: Sized {
    /// # Safety
    /// The argument must be as OpenCL says that a program's are.
    unsafe fn from_c(argument: C) -> Result<Self>;
}

/// What a function makes: a handle or a pointer, and the status that goes with it.
pub trait Made {
    fn into_c(self) -> (*mut c_void, cl_int);
}

macro_rules! taken_as_they_are {
    ($([$($generic:ident),*] $type:ty),*) => {$(
        impl<$($generic),*> FromC<$type> for $type {
            unsafe fn from_c(argument: $type) -> Result<Self> {
                Ok(argument)
            }
        }
    )*};
}

taken_as_they_are!(
    [] i32, [] u32, [] u64, [] usize,
    [A, B] Option<unsafe extern "C" fn(A, B)>,
    [A, B, C] Option<unsafe extern "C" fn(A, B, C)>,
    [A, B, C, D] Option<unsafe extern "C" fn(A, B, C, D)>
);

/// It returns a status.
pub struct Call;
/// It returns a pointer, and its last parameter is for the status.
pub struct Create;
/// Its last three parameters are for the answer.
pub struct Query;
/// Its last three parameters are a wait list and a place for an event.
pub struct Enqueue;

/// A Rust function with the parameters `P` that can fill a slot of the type `Slot`, in the manner of `Kind`.
pub trait Entry<Kind, Slot, P>: Copy {
    const ENTRY: Slot;
}

/// A C function that does nothing but fail with `CODE`.
pub trait Refusal<Kind, const CODE: cl_int> {
    const ENTRY: Self;
}

macro_rules! constructors {
    ($($name:ident: $kind:ident),*) => {$(
        pub const fn $name<F: Entry<$kind, Slot, P>, Slot, P>(_: F) -> Option<Slot> {
            Some(F::ENTRY)
        }
    )*};
}

constructors!(call: Call, create: Create, query: Query, enqueue: Enqueue);

pub const fn fails_with<const CODE: cl_int, Slot: Refusal<Call, CODE>>() -> Option<Slot> {
    Some(Slot::ENTRY)
}

/// The entry point of an optional feature that the device lacks.
pub const fn lacking<Kind, Slot: Refusal<Kind, CL_INVALID_OPERATION>>() -> Option<Slot> {
    Some(Slot::ENTRY)
}

/// Runs `act` on the function whose type is `F`.
fn guarded<F: Copy, T>(_: PhantomData<F>, act: impl FnOnce(F) -> Result<T>) -> Result<T> {
    const { assert!(size_of::<F>() == 0, "an entry point cannot capture anything") };
    // SAFETY: the type has no bytes, and the table was given a value of it, which may be copied.
    let function = unsafe { std::mem::zeroed() };
    let _float_mode = DefaultFloatMode::enter();
    catch_unwind(AssertUnwindSafe(|| act(function))).unwrap_or(Err(CL_OUT_OF_RESOURCES))
}

/// Each triple is an argument's name, its type in C and its type in Rust.
macro_rules! entries {
    ($($a:ident $c:ident $p:ident)*) => {
        impl<F, $($c, $p: FromC<$c>),*> Entry<Call, unsafe extern "C" fn($($c),*) -> cl_int, ($($p,)*)> for F
        where
            F: Fn($($p),*) -> Result + Copy,
        {
            const ENTRY: unsafe extern "C" fn($($c),*) -> cl_int = {
                unsafe extern "C" fn entry<F: Fn($($p),*) -> Result + Copy, $($c, $p: FromC<$c>),*>(
                    $($a: $c),*
                ) -> cl_int {
                    // SAFETY: the arguments are the program's.
                    let result = guarded(PhantomData::<F>, |function| function($(unsafe { $p::from_c($a) }?),*));
                    result.err().unwrap_or(CL_SUCCESS)
                }
                entry::<F, $($c, $p),*>
            };
        }

        impl<F, M: Made, $($c, $p: FromC<$c>),*>
            Entry<Create, unsafe extern "C" fn($($c,)* *mut cl_int) -> *mut c_void, (M, $($p,)*)> for F
        where
            F: Fn($($p),*) -> Result<M> + Copy,
        {
            const ENTRY: unsafe extern "C" fn($($c,)* *mut cl_int) -> *mut c_void = {
                unsafe extern "C" fn entry<F: Fn($($p),*) -> Result<M> + Copy, M: Made, $($c, $p: FromC<$c>),*>(
                    $($a: $c,)* status: *mut cl_int,
                ) -> *mut c_void {
                    let made = guarded(PhantomData::<F>, |function| {
                        // SAFETY: the arguments are the program's.
                        function($(unsafe { $p::from_c($a) }?),*).map(M::into_c)
                    });
                    let (pointer, code) = made.unwrap_or_else(|code| (std::ptr::null_mut(), code));
                    // SAFETY: so is this one.
                    unsafe { Out::new(status) }.put(code);
                    pointer
                }
                entry::<F, M, $($c, $p),*>
            };
        }

        impl<F, $($c, $p: FromC<$c>),*>
            Entry<Query, unsafe extern "C" fn($($c,)* usize, *mut c_void, *mut usize) -> cl_int, ($($p,)*)> for F
        where
            F: Fn($($p),*) -> Result<Info> + Copy,
        {
            const ENTRY: unsafe extern "C" fn($($c,)* usize, *mut c_void, *mut usize) -> cl_int = {
                unsafe extern "C" fn entry<F: Fn($($p),*) -> Result<Info> + Copy, $($c, $p: FromC<$c>),*>(
                    $($a: $c,)* room: usize, value: *mut c_void, size: *mut usize,
                ) -> cl_int {
                    // SAFETY: the arguments are the program's.
                    let result = guarded(PhantomData::<F>, |function| unsafe {
                        function($($p::from_c($a)?),*)?.deliver(room, Out::new(value.cast()), Out::new(size))
                    });
                    result.err().unwrap_or(CL_SUCCESS)
                }
                entry::<F, $($c, $p),*>
            };
        }

        impl<F, $($c, $p: FromC<$c>),*>
            Entry<Enqueue, unsafe extern "C" fn($($c,)* cl_uint, *const cl_event, *mut cl_event) -> cl_int, ($($p,)*)>
            for F
        where
            F: Fn($($p,)* Events) -> Result + Copy,
        {
            const ENTRY: unsafe extern "C" fn($($c,)* cl_uint, *const cl_event, *mut cl_event) -> cl_int = {
                unsafe extern "C" fn entry<F: Fn($($p,)* Events) -> Result + Copy, $($c, $p: FromC<$c>),*>(
                    $($a: $c,)* count: cl_uint, waits: *const cl_event, event: *mut cl_event,
                ) -> cl_int {
                    // SAFETY: the arguments are the program's.
                    let result = guarded(PhantomData::<F>, |function| unsafe {
                        function($($p::from_c($a)?,)* Events::new(count, FromC::from_c(waits)?, Out::new(event))?)
                    });
                    result.err().unwrap_or(CL_SUCCESS)
                }
                entry::<F, $($c, $p),*>
            };
        }

        impl<const CODE: cl_int, $($c),*> Refusal<Call, CODE> for unsafe extern "C" fn($($c),*) -> cl_int {
            const ENTRY: Self = {
                extern "C" fn entry<const CODE: cl_int, $($c),*>($(_: $c),*) -> cl_int {
                    CODE
                }
                entry::<CODE, $($c),*>
            };
        }

        impl<const CODE: cl_int, $($c),*> Refusal<Create, CODE>
            for unsafe extern "C" fn($($c,)* *mut cl_int) -> *mut c_void
        {
            const ENTRY: Self = {
                unsafe extern "C" fn entry<const CODE: cl_int, $($c),*>($(_: $c,)* status: *mut cl_int) -> *mut c_void {
                    // SAFETY: the argument is the program's.
                    unsafe { Out::new(status) }.put(CODE);
                    std::ptr::null_mut()
                }
                entry::<CODE, $($c),*>
            };
        }
    };
}

/// Repeats `entries!` for each shorter list of parameters too.
macro_rules! entries_up_to {
    () => { entries!(); };
    ($a:ident $c:ident $p:ident $($rest:tt)*) => {
        entries!($a $c $p $($rest)*);
        entries_up_to!($($rest)*);
    };
}

entries_up_to!(a C1 P1 b C2 P2 c C3 P3 d C4 P4 e C5 P5 f C6 P6 g C7 P7 h C8 P8 i C9 P9 j C10 P10 k C11 P11 l C12 P12);
