//! The shape of the machine: its keys, the presets in `machines/`, what a user makes of them, and the faults of the RTL.

mod domain;
mod file;
mod keys;
mod rtl_faults;
mod spec;
mod spelling;

pub use domain::Domain;
pub use file::PRESETS;
pub use keys::{
    DataCacheDesign, FetchPolicy, KEYS, Key, L1Replacement, L2Replacement, Machine, Revision, WarpScheduler,
};
pub use rtl_faults::{Detection, FaultKind, RtlFault};
pub use spec::{MachineSpec, Needs, find_key};
pub use spelling::nearest;
