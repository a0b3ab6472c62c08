//! Stepping a warp, and its state.

use std::ffi::{c_char, c_int};

use ventus_base::Error;
use ventus_device::{Stepped, raw};
use ventus_exec::{Executed, MAX_LANES, Status, Warp};
use ventus_isa::{Format, Meaning, Operand};

use crate::Model;
use crate::boundary::{c_string, guarded, null, put};

/// A warp's state.
pub const VENTUS_RUNNING: c_int = 0;
pub const VENTUS_AT_BARRIER: c_int = 1;
pub const VENTUS_ENDED: c_int = 2;

/// A register file.
pub const VENTUS_NO_REGISTER: u32 = 0;
pub const VENTUS_SCALAR: u32 = 1;
pub const VENTUS_VECTOR: u32 = 2;

/// The flags of a step.
pub const VENTUS_IS_PREFIX: u32 = 1;
pub const VENTUS_IS_BARRIER: u32 = 2;
pub const VENTUS_IS_END: u32 = 4;
pub const VENTUS_GIVES_FLOATS: u32 = 8;
pub const VENTUS_IS_APPROXIMATE: u32 = 16;

/// What one instruction did. The arrays start with lane 0, and a scalar instruction acts as that lane.
#[repr(C)]
pub struct Step {
    pub pc: u32,
    pub word: u32,
    pub flags: u32,
    /// The active lanes before it.
    pub mask: u32,
    pub next_pc: u32,
    pub next_mask: u32,
    /// The register file that it wrote. A write to x0 counts as none.
    pub file: u32,
    /// The register's number, with any prefix applied.
    pub index: u32,
    /// The lanes that wrote the register, that loaded and that stored.
    pub written: u32,
    pub loaded: u32,
    pub stored: u32,
    /// The size of each lane's access, or 0.
    pub access_bytes: u32,
    /// The whole register after it.
    pub values: [u32; 32],
    pub addresses: [u32; 32],
    /// What each lane stored.
    pub data: [u32; 32],
}

impl Step {
    fn of(executed: &Executed, [next_pc, next_mask]: [u32; 2]) -> Self {
        let (file, index, written) = match executed.instruction.destination {
            Operand::Scalar(index @ 1..) => (VENTUS_SCALAR, index, 1),
            Operand::Vector(index) => (VENTUS_VECTOR, index, executed.lanes),
            _ => (VENTUS_NO_REGISTER, 0, 0),
        };
        let (mut stored, mut data) = (0, [0; MAX_LANES]);
        for (lane, _, value) in executed.stores() {
            (stored, data[lane]) = (stored | 1 << lane, value);
        }
        Self {
            pc: executed.pc,
            word: executed.instruction.word,
            flags: match executed.instruction.meaning() {
                Meaning::Prefix(_) => VENTUS_IS_PREFIX,
                Meaning::Barrier => VENTUS_IS_BARRIER,
                Meaning::End => VENTUS_IS_END,
                Meaning::Approximate(Format::F32, _) => VENTUS_IS_APPROXIMATE | VENTUS_GIVES_FLOATS,
                Meaning::Approximate(..) => VENTUS_IS_APPROXIMATE,
                _ if executed.instruction.result_format() == Some(Format::F32) => VENTUS_GIVES_FLOATS,
                _ => 0,
            },
            mask: executed.mask,
            next_pc,
            next_mask,
            file,
            index: index.into(),
            written,
            loaded: executed.loads().fold(0, |mask, (lane, _)| mask | 1 << lane),
            stored,
            access_bytes: executed.width().map_or(0, |width| width.bytes()),
            values: executed.result.0,
            addresses: executed.addresses.0,
            data,
        }
    }
}

/// Runs a warp's next instruction, fills `step` and returns `VENTUS_RUNNING`. A prefix is an instruction. If the warp
/// is at a barrier or has ended, it returns that state and does nothing. A fault is an error, and leaves the pc.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ventus_step(model: *mut Model, group: u32, warp: u32, step: *mut Step) -> c_int {
    // SAFETY: it is null or valid.
    guarded(unsafe { model.as_mut() }, |model| {
        if step.is_null() {
            return Err(null());
        }
        match model.lockstep.step(group, warp)? {
            Stepped::AtBarrier => Ok(VENTUS_AT_BARRIER),
            Stepped::Ended => Ok(VENTUS_ENDED),
            Stepped::Ran(ran) => {
                let executed = raw::executed(&ran);
                model.last = Some((executed.pc, executed.instruction));
                // SAFETY: it is valid.
                unsafe { put(step, Step::of(executed, [ran.next_pc, ran.next_mask])) }
            }
        }
    })
}

/// The text of the last step's instruction. It lasts until the next call of this function.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ventus_disassembly(model: *mut Model) -> *const c_char {
    // SAFETY: it is null or valid.
    let Some(model) = (unsafe { model.as_mut() }) else { return c"".as_ptr() };
    guarded(Some(model), |model| {
        model.disassembly = c_string(&model.last.map_or_else(String::new, |(pc, last)| last.disassemble(pc)));
        Ok(0)
    });
    model.disassembly.as_ptr()
}

/// Returns how many registers the last step wrote, from its `index` on. Only `mma` writes several.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ventus_registers_written(model: *mut Model) -> c_int {
    // SAFETY: it is null or valid.
    guarded(unsafe { model.as_mut() }, |model| {
        let written = model.last.iter().flat_map(|(_, last)| last.destinations());
        Ok(written.filter(|register| matches!(register, Operand::Scalar(1..) | Operand::Vector(_))).count() as c_int)
    })
}

/// Returns a warp's state, and gives the pc of its next instruction, which is 0 once it has ended.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ventus_state(model: *mut Model, group: u32, warp: u32, pc: *mut u32) -> c_int {
    // SAFETY: it is null or valid.
    guarded(unsafe { model.as_mut() }, |model| {
        let (state, next) = match model.lockstep.with_warp(group, warp, |warp| (warp.status, warp.pc))? {
            Some((Status::Running, next)) => (VENTUS_RUNNING, next),
            Some((Status::AtBarrier, next)) => (VENTUS_AT_BARRIER, next),
            _ => (VENTUS_ENDED, 0),
        };
        // SAFETY: it is null or valid.
        unsafe { put(pc, next) }.map(|_| state)
    })
}

/// Reads one lane of a register. A scalar is the same in all.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ventus_read_register(
    model: *mut Model,
    group: u32,
    warp: u32,
    file: u32,
    index: u32,
    lane: u32,
    value: *mut u32,
) -> c_int {
    // SAFETY: it is null or valid.
    guarded(unsafe { model.as_mut() }, |model| {
        let (register, lane) = place(file, index, lane)?;
        let held = on_warp(model, group, warp, |warp| warp.read(register, lane))?;
        // SAFETY: it is null or valid.
        unsafe { put(value, held) }
    })
}

/// Gives the model a value that only the hardware knows: a register's first contents, or the result of a racy load.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ventus_write_register(
    model: *mut Model,
    group: u32,
    warp: u32,
    file: u32,
    index: u32,
    lane: u32,
    value: u32,
) -> c_int {
    // SAFETY: it is null or valid.
    guarded(unsafe { model.as_mut() }, |model| {
        let (register, lane) = place(file, index, lane)?;
        on_warp(model, group, warp, |warp| warp.write(register, lane, value)).map(|()| 0)
    })
}

/// Sets a warp's `CSR_LDS` and `CSR_PDS` to what the hardware's dispatcher chose. A 0 leaves one as it is.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn ventus_place_warp(
    model: *mut Model,
    group: u32,
    warp: u32,
    local_base: u32,
    private_base: u32,
) -> c_int {
    let place = |Warp { place, .. }: &mut Warp| {
        for (base, new) in [(&mut place.local_base, local_base), (&mut place.private_base, private_base)] {
            *base = if new == 0 { *base } else { new };
        }
    };
    // SAFETY: it is null or valid.
    guarded(unsafe { model.as_mut() }, |model| on_warp(model, group, warp, place).map(|()| 0))
}

fn on_warp<T>(model: &mut Model, group: u32, warp: u32, act: impl FnOnce(&mut Warp) -> T) -> Result<T, Error> {
    model.lockstep.with_warp(group, warp, act)?.ok_or_else(|| Error::new(format!("group {group} has ended")))
}

fn place(file: u32, index: u32, lane: u32) -> Result<(Operand, usize), Error> {
    match (file, u8::try_from(index), lane as usize) {
        (VENTUS_SCALAR, Ok(index), lane @ ..MAX_LANES) => Ok((Operand::Scalar(index), lane)),
        (VENTUS_VECTOR, Ok(index), lane @ ..MAX_LANES) => Ok((Operand::Vector(index), lane)),
        _ => Err(Error::new(format!("file {file} has no register {index} with a lane {lane}"))),
    }
}
