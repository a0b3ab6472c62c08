//! Offsets in the kernel metadata block, whose address is in `CSR_KNL`.

pub const ENTRY: u32 = 0;
pub const ARGUMENTS: u32 = 4;
pub const WORK_DIM: u32 = 8;
pub const GLOBAL_SIZE: u32 = 12;
pub const LOCAL_SIZE: u32 = 24;
pub const GLOBAL_OFFSET: u32 = 36;
pub const PRINT_BUFFER: u32 = 48;
pub const PRINT_BYTES: u32 = 52;
pub const BYTES: usize = 64;
