//! The terms in which the catalogue describes a fault.

use crate::keys::Revision;

/// What a fault means for a launch that meets it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FaultKind {
    /// The RTL cannot run the launch at all, so there is no true count of cycles.
    Lacks,
    /// The RTL may give another result.
    Differs,
    /// The RTL may never finish, depending on the timing of the launch.
    Hangs,
    /// Upstream's compiler and hardware disagree on what an instruction means.
    Doubtful,
}

/// What tells a user that a launch meets a fault.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Detection {
    /// Every run gives a note.
    Run,
    /// A run with the checker gives a note.
    Check,
    /// A comparison with a log of the RTL names the fault where the log differs.
    Diff,
    /// Nothing does.
    Nothing,
}

/// One entry of the catalogue.
pub(super) struct Description {
    pub name: &'static str,
    pub kind: FaultKind,
    pub revisions: &'static [Revision],
    pub detection: Detection,
    pub cause: &'static str,
    pub text: &'static str,
    pub remedy: &'static str,
}
