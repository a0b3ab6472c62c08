//! The parameters of the emulated GPU.

/// The commit of the RTL whose faults the report warns of.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Revision {
    Ventus2025,
    Ventus2026,
}
