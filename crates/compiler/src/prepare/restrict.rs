//! Keeps `restrict` from the optimiser where work-items act together.
//!
//! LLVM takes `noalias` to mean that no call changes the memory, not even a barrier. It would then keep a value in a
//! register while another work-item stores a new one. Our own scheduler moves nothing past a barrier, so it is still told.

use super::text::FunctionText;

/// An attribute of a parameter, which LLVM keeps and does not read.
pub const RESTRICT: &str = "ventus-restrict";

pub fn hide(function: &mut FunctionText) {
    let start = function.before.trim_end().rfind('\n').map_or(0, |end| end + 1);
    let header = function.before.split_off(start);
    function.before += &header.replace(" noalias ", &format!(" \"{RESTRICT}\" "));
}
