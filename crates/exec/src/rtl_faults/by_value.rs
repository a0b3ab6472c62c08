//! The faults that an instruction meets only with certain operands.
//!
//! The fast path runs these tests, so they are always inlined and have no branch inside a loop over the lanes. That
//! lets them run on the host's vectors.

use ventus_isa::softfloat::{SIGN, is_nan, is_signalling};
use ventus_isa::{Addressing, FloatOp, Instruction, IntOp, LOCAL_WINDOW, Meaning, Unit, Width, csr};
use ventus_machine::{Revision, RtlFault};

use crate::lanes::{Lanes, MAX_LANES, lanes_in};
use crate::launch::Grid;
use crate::warp::{Place, Warp};

/// Whether [`by_value`] can find anything in this instruction.
pub(super) fn depends_on_values(instruction: &Instruction) -> bool {
    match instruction.meaning() {
        Meaning::Float(FloatOp::Min | FloatOp::Max | FloatOp::Ne) => true,
        Meaning::Float(_) => !instruction.is_vector(),
        Meaning::VectorCsr => true,
        Meaning::Int(_) => instruction.row.unit == Unit::Sfu,
        Meaning::Store(Addressing::Private | Addressing::Consecutive, _) => false,
        Meaning::Store(_, width) => width != Width::U32 || instruction.is_vector(),
        _ => false,
    }
}

/// Returns the fault that the instruction would meet with the values that the warp has now.
#[inline(always)]
pub(crate) fn by_value(warp: &Warp, instruction: &Instruction, revision: Revision) -> Option<RtlFault> {
    let fault = match instruction.meaning() {
        Meaning::Store(_, width) => of_store(warp, instruction, width, revision),
        Meaning::VectorCsr => by_grid(&warp.place, warp.read(instruction.sources[1], 0)),
        _ => of_arithmetic(warp, instruction),
    }?;
    fault.affects(revision).then_some(fault)
}

#[inline(always)]
fn of_arithmetic(warp: &Warp, instruction: &Instruction) -> Option<RtlFault> {
    if instruction.row.unit == Unit::Sfu && !instruction.is_vector() && warp.mask() & 1 == 0 {
        return Some(RtlFault::ScalarSfuLane);
    }
    if instruction.static_rounding().is_some_and(|mode| mode != warp.csrs.rounding) {
        return Some(RtlFault::StaticRounding);
    }
    let lanes = warp.lanes_for(instruction);
    let (a, b) = (warp.read_lanes(instruction.sources[0]), warp.read_lanes(instruction.sources[1]));
    let acts = |lane: usize| lanes & 1 << lane != 0;
    match instruction.meaning() {
        Meaning::Float(FloatOp::Min | FloatOp::Max) if Lanes::any(|i| acts(i) & (is_nan(a[i]) | is_nan(b[i]))) => {
            Some(RtlFault::MinMaxNan)
        }
        Meaning::Float(FloatOp::Min | FloatOp::Max)
            if Lanes::any(|i| acts(i) & (a[i] | b[i] == SIGN) & (a[i] != b[i])) =>
        {
            Some(RtlFault::MinMaxZeros)
        }
        Meaning::Int(IntOp::Rem) if Lanes::any(|i| acts(i) & (a[i] == 1 << 31) & (b[i] == u32::MAX)) => {
            Some(RtlFault::RemainderOverflow)
        }
        Meaning::Float(FloatOp::Ne) if Lanes::any(|i| acts(i) & (is_signalling(a[i]) | is_signalling(b[i]))) => {
            Some(RtlFault::SignallingNotEqual)
        }
        Meaning::Int(IntOp::Divu | IntOp::Remu) if Lanes::any(|i| acts(i) & (a[i] >= 1 << 31) & (b[i] == 1)) => {
            Some(RtlFault::LongDivision)
        }
        Meaning::Int(IntOp::Div | IntOp::Rem) if Lanes::any(|i| acts(i) & (a[i] == 1 << 31) & (b[i] == 1)) => {
            Some(RtlFault::LongDivision)
        }
        _ => None,
    }
}

/// Returns the fault that a read of this id CSR meets. The RTL's dispatcher computes ids in fields that are too narrow.
#[cold]
pub(crate) fn by_grid(place: &Place, number: u32) -> Option<RtlFault> {
    let Grid { groups, local_size, offset } = place.grid;
    let [x, y, z] = [0, 1, 2].map(|axis| groups[axis] * local_size[axis]);
    let fault = match number {
        csr::GLOBAL_X..=csr::GLOBAL_Z if offset[(number - csr::GLOBAL_X) as usize] >= 1 << 16 => {
            RtlFault::GlobalOffsetCut
        }
        csr::GLOBAL_LINEAR if y > 1 && x >= 1 << 11 || z > 1 && x * y >= 1 << 11 => RtlFault::LinearIdCut,
        _ => return None,
    };
    fault.affects(place.revision).then_some(fault)
}

#[inline(always)]
fn of_store(warp: &Warp, instruction: &Instruction, width: Width, revision: Revision) -> Option<RtlFault> {
    let (lanes, addresses) = (warp.lanes_for(instruction), warp.addresses(instruction));
    if LOCAL_WINDOW.contains(&addresses[lanes_in(lanes).next()?]) {
        // The RTL takes the bytes from their place in the register, so a value that is repeated there comes out right.
        let (data, ones) = (warp.read_lanes(instruction.sources[2]), width.mask());
        let is_wrong = |lane: usize| (data[lane] >> (8 * (addresses[lane] & 3)) ^ data[lane]) & ones != 0;
        let goes_wrong = width != Width::U32 && Lanes::any(|lane| (lanes & 1 << lane != 0) & is_wrong(lane));
        return goes_wrong.then_some(RtlFault::NarrowLocalStore);
    }
    if !RtlFault::StoresToOneWord.affects(revision) {
        return None;
    }
    let is_out_of_order = |lane: usize| (lane > 0) & (addresses[lane] >> 2 <= addresses[lane.max(1) - 1] >> 2);
    let may_collide = Lanes::any(|lane| (lanes >> lane != 0) & is_out_of_order(lane));
    let collides = may_collide && lanes_collide(lanes, &addresses, &warp.read_lanes(instruction.sources[2]));
    collides.then_some(RtlFault::StoresToOneWord)
}

/// Whether two lanes store to one word, other than the same value to the same place.
fn lanes_collide(lanes: u32, addresses: &Lanes, values: &Lanes) -> bool {
    let mut stores = [(0, 0); MAX_LANES];
    let stores = &mut stores[..lanes.count_ones() as usize];
    for (store, lane) in stores.iter_mut().zip(lanes_in(lanes)) {
        *store = (addresses[lane], values[lane]);
    }
    stores.sort_unstable();
    stores.windows(2).any(|pair| pair[0].0 >> 2 == pair[1].0 >> 2 && pair[0] != pair[1])
}
