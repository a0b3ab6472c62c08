//! The numbers and names of the control and status registers.

macro_rules! registers {
    ($($constant:ident = $number:literal $name:literal,)*) => {
        $(pub const $constant: u32 = $number;)*

        pub const NAMES: &[(u32, &str)] = &[$(($number, $name)),*];
    };
}

registers! {
    FFLAGS = 0x001 "fflags",
    FRM = 0x002 "frm",
    FCSR = 0x003 "fcsr",
    VSTART = 0x008 "vstart",
    MSTATUS = 0x300 "mstatus",
    MIE = 0x304 "mie",
    MTVEC = 0x305 "mtvec",
    MSCRATCH = 0x340 "mscratch",
    MEPC = 0x341 "mepc",
    MCAUSE = 0x342 "mcause",
    MTVAL = 0x343 "mtval",
    MIP = 0x344 "mip",
    FIRST_ITEM = 0x800 "CSR_TID",
    WARPS = 0x801 "CSR_NUMW",
    LANES = 0x802 "CSR_NUMT",
    METADATA = 0x803 "CSR_KNL",
    GROUP_TAG = 0x804 "CSR_WGID",
    WARP = 0x805 "CSR_WID",
    LOCAL_BASE = 0x806 "CSR_LDS",
    PRIVATE_BASE = 0x807 "CSR_PDS",
    GROUP_X = 0x808 "CSR_GID_X",
    GROUP_Y = 0x809 "CSR_GID_Y",
    GROUP_Z = 0x80a "CSR_GID_Z",
    PRINT = 0x80b "CSR_PRINT",
    RECONVERGENCE = 0x80c "CSR_RPC",
    GLOBAL_X = 0x80d "CSR_GL_ID_X",
    GLOBAL_Y = 0x80e "CSR_GL_ID_Y",
    GLOBAL_Z = 0x80f "CSR_GL_ID_Z",
    GLOBAL_LINEAR = 0x810 "CSR_GLL_ID",
    LOCAL_X = 0x811 "CSR_LC_ID_X",
    LOCAL_Y = 0x812 "CSR_LC_ID_Y",
    LOCAL_Z = 0x813 "CSR_LC_ID_Z",
    VL = 0xc20 "vl",
    VTYPE = 0xc21 "vtype",
    VLENB = 0xc22 "vlenb",
}

/// Whether this CSR holds a work-item id, which differs from lane to lane.
pub fn is_per_lane(number: u32) -> bool {
    (GLOBAL_X..=LOCAL_Z).contains(&number)
}

pub fn name(number: u32) -> Option<&'static str> {
    NAMES.iter().find(|&&(known, _)| known == number).map(|&(_, name)| name)
}
