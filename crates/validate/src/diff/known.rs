//! The known differences between upstream's models, which may explain a mismatch.

use ventus_exec::{Executed, LOCAL_WINDOW, Place, Warp, lanes_in, rtl_fault_after, rtl_fault_before};
use ventus_isa::{
    FloatOp, Format, Instruction, Meaning, Operand, Prefix, RtlSupport, Width, csr, rounding_loses_bf16_nan,
};
use ventus_log::Fact;
use ventus_machine::{FaultKind, RtlFault};

use super::evidence::Evidence;
use super::identity::Identity;
use super::mismatch::Difference;
use super::replay::Replay;

const LINE_BYTES: u32 = 128;

/// Keeps what could explain a later mismatch, from an instruction that agrees with the log.
pub fn note(executed: &Executed, fault: Option<RtlFault>, warp: &Warp, replay: &mut Replay) {
    let meaning = executed.instruction.meaning();
    if let (Some(fault), Meaning::Store(..)) = (fault, meaning) {
        replay.suspect_stores.insert(executed.pc, fault);
    }
    if meaning.is_private_access() {
        let offsets =
            lanes_in(executed.lanes).map(|lane| executed.sources[0][lane].wrapping_add(executed.sources[1][lane]));
        replay.private_reach = offsets.fold(replay.private_reach, u32::max);
    }
    replay.modes_vary |= matches!(meaning, Meaning::Csr(_)) && warp.read_csr(csr::FRM) != Ok(0);
}

/// Explains an instruction that differs. `fault` is what it was seen to meet before it ran.
pub fn difference(
    executed: &Executed,
    difference: &Difference,
    fault: Option<RtlFault>,
    evidence: &Evidence,
    identity: &Identity,
    replay: &Replay,
) -> Option<String> {
    let has = |wanted: &dyn Fn(&Fact) -> bool| evidence.facts.iter().any(|(_, fact)| wanted(fact));
    if !replay.is_rtl() {
        let has_float_file = has(&|fact| matches!(fact, Fact::FloatFile));
        let loses_nan = executed.instruction.meaning() == Meaning::Narrow(Format::Bf16)
            && difference.lane.is_some_and(|lane| rounding_loses_bf16_nan(executed.sources[0][lane]));
        if loses_nan {
            return Some(
                "Spike rounds a NaN to bf16 as if it were a number, which can make it an infinity or a zero".to_owned(),
            );
        }
        let text = if has_float_file { FLOAT_FILE } else { of_spike(&executed.instruction)? };
        return Some(text.to_owned());
    }
    // Hardware that gives a result has the instruction, so its absence from upstream's explains nothing.
    let row = executed.instruction.row;
    if row.needs_2026 && row.rtl == RtlSupport::Absent {
        return None;
    }
    let is_wider =
        has(&|fact| matches!(fact, Fact::Write { printed_lanes, .. } if *printed_lanes > replay.launch.lanes));
    let reads_first_item = executed.instruction.sources[1] == Operand::Immediate(csr::FIRST_ITEM);
    if is_wider
        || replay.launch.lanes < 32 && reads_first_item && matches!(executed.instruction.meaning(), Meaning::Csr(_))
    {
        return Some(RtlFault::FixedLanes.text().to_owned());
    }
    if let Some(fault) = fault.or_else(|| rtl_fault_after(executed, replay.revision))
        && fault.kind() != FaultKind::Doubtful
    {
        return Some(fault.text().to_owned());
    }
    match (executed.instruction.meaning(), difference.values?) {
        (Meaning::Float(FloatOp::Div | FloatOp::Sqrt), [ours, theirs])
            if replay.modes_vary && ours.abs_diff(theirs) == 1 =>
        {
            Some(RtlFault::DividerRoundingMode.text().to_owned())
        }
        (Meaning::Load(_, width), [_, theirs]) => {
            of_load(executed, difference.address?, width, theirs, identity, replay)
        }
        _ => None,
    }
}

/// Explains why the log does not reach an instruction.
pub fn absence(next: Option<Instruction>, previous: Option<&Executed>, replay: &Replay) -> Option<String> {
    if !replay.is_rtl() {
        return of_spike(&next?).map(str::to_owned);
    }
    let warp = Warp::starting_at(0, Place::default());
    for instruction in [next, previous.map(|previous| previous.instruction)].into_iter().flatten() {
        if let Some(fault) = rtl_fault_before(&warp, &instruction, replay.revision)
            && fault.kind() == FaultKind::Lacks
        {
            return Some(fault.text().to_owned());
        }
    }
    None
}

const FLOAT_FILE: &str = "Spike keeps scalar floats in a file of their own, and Ventus in the integer registers";

fn of_spike(instruction: &Instruction) -> Option<&'static str> {
    let name = instruction.row.name;
    let is_negative = |source: &Operand| matches!(source, Operand::Immediate(0x8000_0000..)) && name.ends_with('i');
    Some(match instruction.meaning() {
        Meaning::Float(_) if !instruction.is_vector() => FLOAT_FILE,
        _ if name.ends_with(".vf")
            || name.starts_with("fmv")
            || matches!(name, "flw" | "fsw" | "vfmv.v.f" | "vfmv.f.s") =>
        {
            FLOAT_FILE
        }
        _ if name == "vfmv.s.f" => "Spike writes only lane 0, and the RTL every active lane",
        Meaning::Int(_) if name.ends_with(".mm") => {
            "Spike's mask logic works on packed bits, and the RTL's on whole lanes"
        }
        Meaning::Atomic(_) | Meaning::LoadReserved | Meaning::StoreConditional => {
            "Spike of 2024 runs atomics on scalar registers, and the compiler means vector ones"
        }
        Meaning::Csr(_) if instruction.prefix != Prefix::default() => "Spike drops the prefix of a CSR instruction",
        Meaning::Int(_) if instruction.prefix != Prefix::default() && instruction.sources.iter().any(is_negative) => {
            "Spike zero-extends the immediate that regexti makes, and the RTL sign-extends it"
        }
        _ => return None,
    })
}

/// Explains a load of which the log has another value. A fault of the data cache is named on either revision if the value
/// has its signature, since only the logs of f585380 have shown which faults its cache has.
fn of_load(
    executed: &Executed,
    address: u32,
    width: Width,
    theirs: u32,
    identity: &Identity,
    replay: &Replay,
) -> Option<String> {
    let (launch, is_private) = (replay.launch, executed.instruction.meaning().is_private_access());
    let space = identity.route(is_private).space_of(address);
    let store = replay.memory.last_store(space, address);
    let is_stale = |word: u32| width.read(&word.to_le_bytes()[address as usize % 4..]) == Some(theirs);
    let mut line = (0..LINE_BYTES).step_by(width.bytes() as usize).map(|offset| address & !(LINE_BYTES - 1) | offset);
    let is_cached = !LOCAL_WINDOW.contains(&address) && replay.warps() > 1;
    let (fault, symptom) = match store {
        Some(store) if replay.suspect_stores.contains_key(&store.pc) => (replay.suspect_stores[&store.pc], ""),
        Some(_)
            if LOCAL_WINDOW.contains(&address)
                && launch.group_count() > 1
                && address.wrapping_sub(identity.place(launch, false).local_base) >= launch.local_bytes =>
        {
            (RtlFault::UndeclaredLocalMemory, "")
        }
        Some(_) if is_private && replay.private_reach >= launch.private_bytes / launch.warps_per_group => {
            (RtlFault::PrivateBaseStepped, "")
        }
        Some(store) if is_cached && store.replaced.is_some_and(is_stale) => {
            (RtlFault::LostStoreHit, "the log has the value from before that store, and ")
        }
        _ if is_cached && line.any(|other| replay.memory.load(space, other, width) == Some(theirs)) => {
            (RtlFault::HitGetsMissOffsets, "the log has another word of the same line, and ")
        }
        _ => return None,
    };
    Some(format!("{symptom}{}", fault.text()))
}
