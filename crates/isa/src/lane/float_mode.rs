//! The host's floating-point mode, which must not reach a guest's results.
//!
//! A program that loads us may have set flush-to-zero or another rounding mode: any library that was built with
//! `-ffast-math` does. The mode belongs to the thread, and a new thread inherits it.
#![allow(unsafe_code)]

use std::marker::PhantomData;

/// While it lives, the calling thread rounds to nearest even, keeps subnormals and traps on nothing. Dropping it
/// restores the thread's own mode.
#[must_use = "the mode is restored as soon as this is dropped"]
pub struct DefaultFloatMode {
    saved: host::Control,
    _belongs_to_one_thread: PhantomData<*const ()>,
}

impl DefaultFloatMode {
    pub fn enter() -> Self {
        let saved = host::read();
        host::write(host::DEFAULT);
        Self { saved, _belongs_to_one_thread: PhantomData }
    }
}

impl Drop for DefaultFloatMode {
    fn drop(&mut self) {
        host::write(self.saved);
    }
}

#[cfg(any(target_arch = "x86_64", target_arch = "x86"))]
mod host {
    use std::arch::asm;

    /// MXCSR. It also holds the sticky flags, so the host gets back its own and none of the guest's.
    pub type Control = u32;
    /// Every exception is masked, and the other bits are clear.
    pub const DEFAULT: Control = 0x1f80;

    pub fn read() -> Control {
        let mut control = 0;
        // SAFETY: it writes only the four bytes of `control`.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut control, options(nostack, preserves_flags)) };
        control
    }

    pub fn write(control: Control) {
        // SAFETY: the value is the default or was read from the register, so no reserved bit is set.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const control, options(nostack)) };
    }
}

#[cfg(target_arch = "aarch64")]
mod host {
    use std::arch::asm;

    /// FPCR, and FPSR with the sticky flags.
    pub type Control = [u64; 2];
    pub const DEFAULT: Control = [0; 2];

    pub fn read() -> Control {
        let (control, status);
        // SAFETY: user code may read both registers.
        unsafe { asm!("mrs {}, fpcr", "mrs {}, fpsr", out(reg) control, out(reg) status, options(nostack)) };
        [control, status]
    }

    pub fn write([control, status]: Control) {
        // SAFETY: the values are the default or were read from the registers, so no reserved bit is set.
        unsafe { asm!("msr fpcr, {}", "msr fpsr, {}", in(reg) control, in(reg) status, options(nostack)) };
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "x86", target_arch = "aarch64")))]
compile_error!("results would depend on the host's floating-point mode; add this architecture to float_mode.rs");
