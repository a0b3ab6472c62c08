//! Where a kernel meets something that upstream's RTL lacks or gets wrong. We give the right result, and say so.

use std::collections::BTreeMap;

use super::lanes::{Lanes, MAX_LANES, lanes_in};
use super::launch::Grid;
use super::observer::Executed;
use super::warp::{Place, Warp};
use ventus_isa::LOCAL_WINDOW;
use ventus_isa::softfloat::{is_nan, is_signalling};
use ventus_isa::{Addressing, Field, FloatOp, Instruction, IntOp, Meaning, Operand, RtlSupport, Unit, Width, csr};
use ventus_machine::Revision;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Caveat {
    pub kind: CaveatKind,
    pub text: &'static str,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CaveatKind {
    /// The RTL cannot do it at all, so there is no true cycle count.
    RtlLacks,
    RtlDiffers,
    Doubtful,
}

impl Caveat {
    /// That of the instruction that the warp is about to run.
    pub fn before(warp: &Warp, instruction: &Instruction, revision: Revision) -> Option<Self> {
        by_form(instruction, revision)
            .or_else(|| depends_on_values(instruction).then(|| by_value(warp, instruction, revision))?)
    }

    /// The faults of the RTL's FPU that a run does not watch for, because that would slow every float kernel.
    pub fn after(executed: &Executed) -> Option<Self> {
        let Meaning::Float(operation) = executed.instruction.meaning() else { return None };
        lanes_in(executed.lanes).find_map(|lane| {
            let [a, b, c] = [0, 1, 2].map(|source| f32::from_bits(executed.sources[source][lane]));
            let reaches_infinity = |exact: f64| exact.abs() > f64::from(f32::MAX);
            match operation {
                FloatOp::MulAdd | FloatOp::MulSub | FloatOp::NegMulAdd | FloatOp::NegMulSub
                    if ![a, b, c].iter().all(|term| term.is_finite())
                        || reaches_infinity(f64::from(a) * f64::from(b)) =>
                {
                    differs("the RTL's fused multiply-add is wrong if an operand or the product is not finite")
                }
                FloatOp::Div if a.is_finite() && b != 0.0 && reaches_infinity(f64::from(a) / f64::from(b)) => {
                    differs("the RTL's quotient is wrong when it overflows")
                }
                FloatOp::Div if executed.result[lane] >> 23 & 0xff == 1 => {
                    differs("the RTL can lose the exponent of a quotient between 2^-126 and 2^-125")
                }
                FloatOp::Sqrt if a == 0.0 && a.is_sign_negative() => differs("the RTL's root of -0 is +0"),
                _ => None,
            }
        })
    }
}

const fn lacks(text: &'static str) -> Option<Caveat> {
    Some(Caveat { kind: CaveatKind::RtlLacks, text })
}

const fn differs(text: &'static str) -> Option<Caveat> {
    Some(Caveat { kind: CaveatKind::RtlDiffers, text })
}

pub(super) const BARRIER_AFTER_END: Caveat = Caveat {
    kind: CaveatKind::RtlLacks,
    text: "a warp of the group ended without reaching this barrier; here it counts as arrived, but the RTL waits for ever",
};

const NOT_YET_BUILT: Caveat = Caveat {
    kind: CaveatKind::RtlLacks,
    text: "the RTL has no shuffles, 16-bit floats, approximate functions or mma, so their latencies are machine keys",
};

/// How an op must be watched until its caveat has been noted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Watch {
    Never,
    Always,
    ByValue(Revision),
}

/// The first caveat met at each pc.
pub(super) type Noted = BTreeMap<u32, (Instruction, Caveat)>;

pub(super) struct Caveats {
    pub revision: Revision,
    pub noted: Noted,
}

impl Caveats {
    pub fn new(revision: Revision) -> Self {
        Self { revision, noted: BTreeMap::new() }
    }

    /// Looks at the instruction that the warp is about to run. Returns whether it has a caveat.
    pub fn observe(&mut self, warp: &Warp, instruction: &Instruction) -> bool {
        let caveat = Caveat::before(warp, instruction, self.revision);
        caveat.inspect(|&caveat| self.note(warp.pc, instruction, caveat)).is_some()
    }

    /// By pc. One note stands for all the instructions that the RTL has yet to get.
    pub fn reported(&self) -> impl Iterator<Item = (u32, Instruction, Caveat)> {
        let mut is_first = true;
        let all = self.noted.iter().map(|(&pc, &(instruction, caveat))| (pc, instruction, caveat));
        all.filter(move |(_, _, caveat)| *caveat != NOT_YET_BUILT || std::mem::take(&mut is_first))
    }

    pub fn note(&mut self, pc: u32, instruction: &Instruction, caveat: Caveat) {
        self.noted.entry(pc).or_insert((*instruction, caveat));
    }
}

pub(super) fn watch_for(instruction: &Instruction, revision: Revision) -> Watch {
    if faults(instruction, revision) || by_form(instruction, revision).is_some() {
        Watch::Always
    } else if depends_on_values(instruction) {
        Watch::ByValue(revision)
    } else {
        Watch::Never
    }
}

/// Only the plain path may see such an instruction.
fn faults(instruction: &Instruction, revision: Revision) -> bool {
    instruction.row.needs_2026 && revision == Revision::Ventus2025
}

fn by_form(instruction: &Instruction, revision: Revision) -> Option<Caveat> {
    const ZERO: Operand = Operand::Scalar(0);
    let Instruction { row, destination, sources, .. } = *instruction;
    let extended = |operand| matches!(operand, Operand::Scalar(32..) | Operand::Vector(32..));
    let drops_prefix = row.unit == Unit::Tensor || row.unit == Unit::Fpu && revision == Revision::Ventus2025;
    match (row.meaning, sources) {
        _ if faults(instruction, revision) => None,
        (Meaning::VectorCsr, [_, Operand::Immediate(number), _]) if !csr::is_per_lane(number) => {
            differs("for a CSR that is no work-item id, the RTL writes the scalar register of the same number")
        }
        (Meaning::VectorCsr, _) if destination != Operand::Vector(0) => {
            differs("the RTL awaits a result for the scalar register of the same number, so a later use of that hangs")
        }
        _ if row.rtl == RtlSupport::Absent && row.needs_2026 => Some(NOT_YET_BUILT),
        _ if row.rtl == RtlSupport::Absent => lacks("the RTL does not decode this instruction"),
        _ if row.rtl == RtlSupport::Hangs => lacks("the RTL hangs on this instruction"),
        _ if instruction.masked => lacks("the RTL hangs on an instruction masked by v0"),
        _ if drops_prefix && extended(destination) => {
            lacks("the RTL's unit drops the prefix from its destination, and a later reader of that register hangs")
        }
        (Meaning::Float(FloatOp::Exp), _) => lacks("the RTL has no exponential, and returns NaN"),
        (Meaning::SubgroupBarrier, _) => differs("the RTL makes this a barrier of the whole work-group"),
        (Meaning::TileMultiply, _) => {
            differs("the RTL rounds each product, adds them as a tree and zeroes the other lanes")
        }
        _ if row.rtl == RtlSupport::Wrong => differs("the RTL gives a wrong result for this instruction"),
        (Meaning::Float(_), [_, _, addend @ Operand::Scalar(_)]) if extended(addend) => {
            differs("the RTL drops the prefix from a scalar addend")
        }
        (Meaning::Store(..) | Meaning::Float(_), [_, _, ZERO]) | (Meaning::Jump, [ZERO, ..]) => {
            differs("the RTL reads x0 from its register file here, which need not hold zero")
        }
        (Meaning::SetVectorLength, [ZERO, ..]) if destination != ZERO => differs("the RTL returns 0 when rs1 is x0"),
        (Meaning::Csr(_), [_, Operand::Immediate(csr::FFLAGS | csr::FCSR), _]) => {
            differs("the RTL raises no float flags and ignores writes to fcsr")
        }
        (Meaning::Int(_), [Operand::Vector(_), Operand::Immediate(value), _])
            if row.has(Field::Imm12) && value >= 2048 =>
        {
            let text = "the hardware sign-extends this immediate, but upstream's compiler takes it as unsigned";
            Some(Caveat { kind: CaveatKind::Doubtful, text })
        }
        _ => None,
    }
}

fn depends_on_values(instruction: &Instruction) -> bool {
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

/// Always inlined, so that the fast path's watch runs on the host's vectors.
#[inline(always)]
pub(super) fn by_value(warp: &Warp, instruction: &Instruction, revision: Revision) -> Option<Caveat> {
    if let Meaning::Store(_, width) = instruction.meaning() {
        return by_addresses(warp, instruction, width, revision);
    }
    if instruction.meaning() == Meaning::VectorCsr {
        return by_grid(&warp.place, warp.read(instruction.sources[1], 0));
    }
    if instruction.row.unit == Unit::Sfu && !instruction.is_vector() && warp.mask() & 1 == 0 {
        return differs("the RTL computes a scalar divide or root on operands of 1 while lane 0 is inactive");
    }
    if instruction.static_rounding().is_some_and(|mode| mode != warp.csrs.rounding) {
        return differs("the RTL ignores this instruction's rounding mode and uses frm");
    }
    let lanes = warp.lanes_for(instruction);
    let (a, b) = (warp.read_lanes(instruction.sources[0]), warp.read_lanes(instruction.sources[1]));
    let acts = |lane: usize| lanes & 1 << lane != 0;
    let long_division = "the RTL miscounts its steps when it divides a magnitude of 2^31 or more by 1";
    match instruction.meaning() {
        Meaning::Float(FloatOp::Min | FloatOp::Max) if Lanes::any(|i| acts(i) & (is_nan(a[i]) | is_nan(b[i]))) => {
            differs("the RTL's minimum and maximum mishandle a NaN")
        }
        Meaning::Float(FloatOp::Min | FloatOp::Max)
            if Lanes::any(|i| acts(i) & (a[i] | b[i] == 1 << 31) & (a[i] != b[i])) =>
        {
            differs("the RTL's minimum and maximum take -0 and +0 for equal")
        }
        Meaning::Int(IntOp::Rem) if Lanes::any(|i| acts(i) & (a[i] == 1 << 31) & (b[i] == u32::MAX)) => {
            differs("the RTL's remainder of -2^31 by -1 is -2^31 if its last quotient was 0")
        }
        Meaning::Float(FloatOp::Ne) if Lanes::any(|i| acts(i) & (is_signalling(a[i]) | is_signalling(b[i]))) => {
            differs("the RTL gives 0 for a signalling NaN")
        }
        Meaning::Int(IntOp::Divu | IntOp::Remu) if Lanes::any(|i| acts(i) & (a[i] >= 1 << 31) & (b[i] == 1)) => {
            differs(long_division)
        }
        Meaning::Int(IntOp::Div | IntOp::Rem) if Lanes::any(|i| acts(i) & (a[i] == 1 << 31) & (b[i] == 1)) => {
            differs(long_division)
        }
        _ => None,
    }
}

/// The RTL's dispatcher computes ids from fields that are too narrow.
#[cold]
pub(super) fn by_grid(place: &Place, number: u32) -> Option<Caveat> {
    let Grid { groups, local_size, offset } = place.grid;
    let [x, y, z] = [0, 1, 2].map(|axis| groups[axis] * local_size[axis]);
    match number {
        _ if place.revision == Revision::Ventus2025 => None,
        csr::GLOBAL_X..=csr::GLOBAL_Z if offset[(number - csr::GLOBAL_X) as usize] >= 1 << 16 => {
            differs("the RTL keeps only 16 bits of the global offset")
        }
        csr::GLOBAL_LINEAR if y > 1 && x >= 1 << 11 || z > 1 && x * y >= 1 << 11 => {
            differs("the RTL keeps only 11 bits of the size of a row or a plane in the linear id")
        }
        _ => None,
    }
}

#[inline(always)]
fn by_addresses(warp: &Warp, instruction: &Instruction, width: Width, revision: Revision) -> Option<Caveat> {
    let (lanes, addresses) = (warp.lanes_for(instruction), warp.addresses(instruction));
    if LOCAL_WINDOW.contains(&addresses[lanes_in(lanes).next()?]) {
        // It takes the bytes from their place in the register, so a value that is repeated there comes out right.
        let (data, ones) = (warp.read_lanes(instruction.sources[2]), width.mask());
        let is_wrong = |lane: usize| (data[lane] >> (8 * (addresses[lane] & 3)) ^ data[lane]) & ones != 0;
        let unshifted = width != Width::U32 && Lanes::any(|lane| (lanes & 1 << lane != 0) & is_wrong(lane));
        return differs("the RTL stores a byte or half to local memory rightly only at the start of a word")
            .filter(|_| unshifted);
    }
    let out_of_order = |lane: usize| (lane > 0) & (addresses[lane] >> 2 <= addresses[lane.max(1) - 1] >> 2);
    let may_collide = revision == Revision::Ventus2025 && Lanes::any(|lane| (lanes >> lane != 0) & out_of_order(lane));
    let collides = may_collide && lanes_collide(lanes, &addresses, &warp.read_lanes(instruction.sources[2]));
    differs("lanes store to one word, and the RTL's data cache may mix their values or lose a byte")
        .filter(|_| collides)
}

/// Whether two lanes store to one word, other than the same value to the same place.
fn lanes_collide(lanes: u32, addresses: &Lanes, values: &Lanes) -> bool {
    let mut stores = [(0, 0); MAX_LANES];
    let stores = &mut stores[..lanes.count_ones() as usize];
    stores.iter_mut().zip(lanes_in(lanes)).for_each(|(store, lane)| *store = (addresses[lane], values[lane]));
    stores.sort_unstable();
    stores.windows(2).any(|pair| pair[0].0 >> 2 == pair[1].0 >> 2 && pair[0] != pair[1])
}
