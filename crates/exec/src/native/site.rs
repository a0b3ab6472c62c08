//! Each load or store of native code has a site, which caches the piece of memory that it last went to. It can reach
//! that piece without assistance.

use std::cell::Cell;
use std::ops::Range;

use crate::bus::{Global, Spaces};
use crate::epoch::Epoch;
use crate::fast::Op;
use crate::memory::Draft;
use crate::rtl_faults::Watch;
use ventus_isa::LOCAL_WINDOW;
use ventus_isa::{Meaning, Width};
use ventus_machine::RtlFault;

/// Gathers take their offsets as signed, so a site has at most this many bytes.
const LONGEST: usize = 1 << 31;

/// A piece of guest memory, and where it lies in the host's. The default reaches nothing.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(super) struct Site {
    /// The guest address at which the piece starts, which is a multiple of four.
    pub base: u32,
    /// This is all ones if the interpreter must see a store whose lanes do not go to ascending words, and zero
    /// otherwise.
    pub in_order: u32,
    /// Four bytes can be accessed from each offset below this one.
    pub end: u64,
    /// This takes the place of `end` if `host` points to a draft's page, in which each access must be marked.
    pub drafted_end: u64,
    pub host: usize,
}

/// The state of all that a site depends on. While it stays the same, every site is valid.
#[derive(PartialEq, Eq)]
pub(super) struct Layout {
    local: Epoch,
    global: Epoch,
    /// This is absent on real memory.
    draft: Option<Epoch>,
    code: Range<u64>,
}

impl Layout {
    #[inline]
    pub fn of(spaces: &Spaces) -> Self {
        Self {
            local: spaces.local.epoch(),
            global: spaces.global.epoch(),
            draft: spaces.global.draft().map(Draft::epoch),
            code: spaces.code.clone(),
        }
    }
}

impl Site {
    /// Makes the site for an op that has just accessed `address`.
    pub fn around(address: u32, op: &Op, spaces: &mut Spaces) -> Option<Self> {
        let (is_local, hint, code) = (LOCAL_WINDOW.contains(&address), Cell::new(0), spaces.code.clone());
        let Meaning::Store(_, width) = op.instruction.meaning() else {
            let window = spaces.readable(address, &hint);
            let direct = window.map(|(base, bytes)| Self::new(base, bytes.as_ptr().expose_provenance(), bytes.len()));
            return direct.or_else(|| Self::drafted(address, true, false, spaces));
        };
        if is_local && width != Width::U32 && op.watch != Watch::Never {
            return None;
        }
        let in_order = u32::from(!is_local && op.watch.looks_for(RtlFault::StoresToOneWord)).wrapping_neg();
        let Some((base, bytes)) = spaces.writable(address, &hint) else {
            return Self::drafted(address, width != Width::U32, true, spaces).map(|site| Self { in_order, ..site });
        };
        // Stores into code are left to the interpreter.
        let length = bytes.len() as u64;
        let offset = |address: u64| address.saturating_sub(base.into()).min(length) as usize;
        let free = if u64::from(address) < code.start { 0..offset(code.start) } else { offset(code.end)..bytes.len() };
        let host = bytes[free.clone()].as_mut_ptr().expose_provenance();
        Some(Self { in_order, ..Self::new(base.wrapping_add(free.start as u32), host, free.len()) })
    }

    fn new(base: u32, host: usize, length: usize) -> Self {
        let skipped = base.wrapping_neg() as usize % 4;
        let end = length.min(LONGEST).saturating_sub(skipped + 3) as u64;
        Self { base: base.wrapping_add(skipped as u32), host: host + skipped, end, ..Self::default() }
    }

    /// Makes a site in a draft's page. A store into code is marked like any other, and is found when the batch is
    /// committed.
    fn drafted(address: u32, reads: bool, writes: bool, spaces: &mut Spaces) -> Option<Self> {
        let Global::Draft(memory, draft) = &mut spaces.global else { return None };
        if LOCAL_WINDOW.contains(&address) {
            return None;
        }
        let page = draft.page(memory, address, reads, writes).ok()??;
        let site = Self::new(page.base, (&raw mut *page.contents).expose_provenance(), page.length);
        Some(Self { end: 0, drafted_end: site.end, ..site })
    }
}
