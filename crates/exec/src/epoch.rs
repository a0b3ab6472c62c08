//! A way to tell that something has changed since it was last looked at.

use std::sync::atomic::{AtomicU64, Ordering};

/// Names one state of one object. No value is ever given out twice in a process, so what was derived from an object
/// cannot be mistaken as valid for a later state of it, or for another object that takes its place.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Epoch(u64);

impl Epoch {
    pub fn renew(&mut self) {
        *self = Self::default();
    }
}

impl Default for Epoch {
    fn default() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}
