//! The resource record: what the compiler says that a kernel needs.

use ventus_exec::LOCAL_WINDOW;

use crate::layout::MAX_BUFFER_BYTES;

const SHORT_BYTES: usize = 8;
/// Version 4 adds a layout for ray tracing after these.
const LONG_BYTES: usize = 56;
const STACK_PEAK_UNKNOWN: u32 = 1 << 4;
const REGISTERS_INCOMPLETE: u32 = 1 << 5;
const MAX_REGISTERS: u64 = 256;

/// Registers for each warp, local bytes for each group, and private bytes for each work-item.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Resources {
    pub vector_registers: u32,
    pub scalar_registers: u32,
    pub local_bytes: u32,
    pub private_bytes: u32,
}

/// What a record of version 2 or later adds. Its [`Resources`] count only static objects.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stacks {
    pub version: u32,
    /// The peak for each warp, in local memory.
    pub scalar_bytes: u32,
    /// The peak for each work-item.
    pub private_bytes: u32,
    /// What the compiler could not work out, if anything.
    pub unknown: Option<&'static str>,
}

impl Resources {
    /// The record of G2, and of our own toolchain.
    pub(super) fn parse(record: &[u8; SHORT_BYTES]) -> Self {
        let field = |index: usize| u16::from_le_bytes([record[2 * index], record[2 * index + 1]]).into();
        Self { vector_registers: field(0), scalar_registers: field(1), local_bytes: field(2), private_bytes: field(3) }
    }
}

/// A kernel's own section. `None` if it is in no form of upstream's.
pub(super) fn parse(section: &[u8]) -> Result<Option<(Resources, Option<Stacks>)>, String> {
    if let Ok(short) = section.try_into() {
        return Ok(Some((Resources::parse(short), None)));
    }
    let &[version, flags, ..] = section.as_chunks().0 else { return Ok(None) };
    let [version, flags] = [version, flags].map(u32::from_le_bytes);
    match (version, section.len()) {
        (2..=4, LONG_BYTES..) => {}
        (2..=4, bytes) => return Err(format!("is cut short: it has {bytes} bytes of at least {LONG_BYTES}")),
        (_, LONG_BYTES..) => return Err(format!("has version {version}, and only 2 to 4 are known")),
        _ => return Ok(None),
    }
    let value = |index: usize| u64::from_le_bytes(section.as_chunks().0[index]);
    let field = |index, what, limit| match value(index) {
        count if count <= limit => Ok(count as u32),
        count => Err(format!("asks for {count} {what}; the limit is {limit}")),
    };
    let peak = |index, what, limit| if value(index) == u64::MAX { Ok(0) } else { field(index, what, limit) };
    let (local_limit, private_limit) = (LOCAL_WINDOW.len() as u64 / 2, MAX_BUFFER_BYTES / 4);
    let resources = Resources {
        vector_registers: field(1, "vector registers", MAX_REGISTERS)?,
        scalar_registers: field(2, "scalar registers", MAX_REGISTERS)?,
        local_bytes: field(3, "bytes of local memory", local_limit)?,
        private_bytes: field(4, "bytes of private memory", private_limit)?,
    };
    let lacks_peak = flags & STACK_PEAK_UNKNOWN != 0 || value(5) == u64::MAX || value(6) == u64::MAX;
    let lacks_registers = flags & REGISTERS_INCOMPLETE != 0;
    let stacks = Stacks {
        version,
        scalar_bytes: peak(5, "bytes of scalar stack", local_limit)?,
        private_bytes: peak(6, "bytes of private stack", private_limit)?,
        unknown: lacks_peak.then_some("stack size").or(lacks_registers.then_some("register count")),
    };
    Ok(Some((resources, Some(stacks))))
}
