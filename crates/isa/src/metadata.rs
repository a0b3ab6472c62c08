//! Offsets in the kernel metadata block, whose address is in `CSR_KNL`.

pub const ENTRY: u32 = 0;
pub const ARGUMENTS: u32 = 4;
pub const WORK_DIM: u32 = 8;
pub const GLOBAL_SIZE: u32 = 12;
pub const LOCAL_SIZE: u32 = 24;
pub const GLOBAL_OFFSET: u32 = 36;
pub const PRINT_BUFFER: u32 = 48;
pub const PRINT_BYTES: u32 = 52;
/// The size until G4.
pub const BYTES: usize = 64;

/// From G3: the scalar stack of each warp.
pub const STACK_BYTES: u32 = 56;
/// From G4: where the stacks start in local memory; a work-item's private memory; where its stack starts in that.
pub const STACK_OFFSET: u32 = 60;
pub const PRIVATE_BYTES: u32 = 64;
pub const PRIVATE_STACK_OFFSET: u32 = 68;
