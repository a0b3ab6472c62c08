//! Offsets in the kernel metadata block, whose address is in `CSR_KNL`.

pub const ENTRY: u32 = 0;
pub const ARGUMENTS: u32 = 4;
pub const WORK_DIM: u32 = 8;
pub const GLOBAL_SIZE: u32 = 12;
pub const LOCAL_SIZE: u32 = 24;
pub const GLOBAL_OFFSET: u32 = 36;
pub const PRINT_BUFFER: u32 = 48;
pub const PRINT_BYTES: u32 = 52;
/// The size of the block before ABI generation G4.
pub const BYTES: usize = 64;

/// From G3 on, the size of each warp's scalar stack.
pub const STACK_BYTES: u32 = 56;
/// From G4 on, where the stacks start in local memory.
pub const STACK_OFFSET: u32 = 60;
/// From G4 on, the size of a work-item's private memory.
pub const PRIVATE_BYTES: u32 = 64;
/// From G4 on, where a work-item's stack starts in its private memory.
pub const PRIVATE_STACK_OFFSET: u32 = 68;
