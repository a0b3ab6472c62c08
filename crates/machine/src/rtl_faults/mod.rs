//! All that is known of the faults of upstream's RTL. The code that detects or avoids a fault refers to its entry here.

mod catalogue;
mod description;

pub use catalogue::RtlFault;
pub use description::{Detection, FaultKind};
