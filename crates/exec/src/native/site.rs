//! The memory that a load or a store of native code may reach without assistance: where it last went.

use std::cell::Cell;
use std::ops::Range;

use crate::bus::{Global, Spaces};
use crate::caveats::Watch;
use crate::epoch::Epoch;
use crate::fast::Op;
use crate::memory::Draft;
use ventus_isa::LOCAL_WINDOW;
use ventus_isa::{Meaning, Width};
use ventus_machine::Revision;

/// Gathers take their offsets as signed.
const LONGEST: usize = 1 << 31;

/// The default reaches nothing.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(super) struct Site {
    /// A multiple of four.
    pub base: u32,
    /// All ones if the lanes of a store must have words of their own, in ascending order, or else have a caveat.
    pub in_order: u32,
    /// From each offset below it, four bytes are there.
    pub end: u64,
    /// In place of `end`, if `host` is the contents of a draft's page, in which each access must be marked.
    pub drafted_end: u64,
    pub host: usize,
}

/// While it stays the same, so does every site.
#[derive(PartialEq, Eq)]
pub(super) struct Layout {
    local: Epoch,
    global: Epoch,
    /// There is none on real memory.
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
    /// For an op that has just accessed `address`.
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
        let in_order = u32::from(!is_local && op.watch == Watch::ByValue(Revision::Ventus2025)).wrapping_neg();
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

    /// A store into code is marked like any other, and the ledger then finds it.
    fn drafted(address: u32, reads: bool, writes: bool, spaces: &mut Spaces) -> Option<Self> {
        let Global::Draft(memory, draft) = &mut spaces.global else { return None };
        let page = draft.page(memory, Some(address).filter(|it| !LOCAL_WINDOW.contains(it))?, reads, writes).ok()??;
        let site = Self::new(page.base, (&raw mut *page.contents).expose_provenance(), page.length);
        Some(Self { end: 0, drafted_end: site.end, ..site })
    }
}
