//! The control and status registers that a warp has storage for.

use ventus_isa::csr::*;

/// Registers that only hold what was written: nothing traps on Ventus, but start-up code sets them.
const STORED: [u32; 10] = [VSTART, MSTATUS, MIE, MTVEC, MSCRATCH, MEPC, MCAUSE, MTVAL, MIP, PRINT];

/// This `vtype` means elements of 32 bits, with one register to a group.
const VTYPE_E32_M1: u32 = 0x10;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Csrs {
    pub reconvergence: u32,
    pub rounding: u32,
    pub flags: u32,
    /// The length and the type are only read back. As in the RTL, they switch no lane off.
    pub vector_length: u32,
    pub vector_type: u32,
    pub stored: [u32; STORED.len()],
}

impl Csrs {
    pub fn restart(&mut self, lanes: u32) {
        *self = Self { vector_length: lanes, vector_type: VTYPE_E32_M1, ..Self::default() };
    }
}

pub(super) fn stored_index(number: u32) -> Option<usize> {
    STORED.iter().position(|&stored| stored == number)
}
