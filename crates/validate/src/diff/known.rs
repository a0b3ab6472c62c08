//! The known differences between upstream's models, which may explain a divergence.

use ventus_exec::{Caveat, CaveatKind, Executed, LOCAL_WINDOW, Place, Warp, lanes_in};
use ventus_isa::{
    FloatOp, Format, Instruction, Meaning, Operand, Prefix, RtlSupport, Width, csr, rounding_loses_bf16_nan,
};
use ventus_log::Fact;

use super::divergence::Difference;
use super::follower::Evidence;
use super::identity::Identity;
use super::stage::Stage;

const LINE_BYTES: u32 = 128;

/// Keeps what could explain a later divergence, of an instruction that agrees.
pub fn note(executed: &Executed, caveat: Option<Caveat>, warp: &Warp, stage: &mut Stage) {
    let meaning = executed.instruction.meaning();
    if let (Some(caveat), Meaning::Store(..)) = (caveat, meaning) {
        stage.suspect_stores.insert(executed.pc, caveat.text);
    }
    if meaning.is_private_access() {
        let offsets =
            lanes_in(executed.lanes).map(|lane| executed.sources[0][lane].wrapping_add(executed.sources[1][lane]));
        stage.private_reach = offsets.fold(stage.private_reach, u32::max);
    }
    stage.modes_vary |= matches!(meaning, Meaning::Csr(_)) && warp.read_csr(csr::FRM) != Ok(0);
}

/// For an instruction that differs. `caveat` is what was seen before it ran.
pub fn difference(
    executed: &Executed,
    difference: &Difference,
    caveat: Option<Caveat>,
    evidence: &Evidence,
    identity: &Identity,
    stage: &Stage,
) -> Option<&'static str> {
    let has = |wanted: &dyn Fn(&Fact) -> bool| evidence.facts.iter().any(|(_, fact)| wanted(fact));
    if !stage.is_rtl() {
        let has_float_file = has(&|fact| matches!(fact, Fact::FloatFile));
        let loses_nan = executed.instruction.meaning() == Meaning::Narrow(Format::Bf16)
            && difference.lane.is_some_and(|lane| rounding_loses_bf16_nan(executed.sources[0][lane]));
        if loses_nan {
            return Some("Spike rounds a NaN to bf16 as if it were a number, which can make it an infinity or a zero");
        }
        return has_float_file.then_some(FLOAT_FILE).or_else(|| of_spike(&executed.instruction));
    }
    // Hardware that gives a result has the instruction, so its absence from upstream's explains nothing.
    let row = executed.instruction.row;
    if row.needs_2026 && row.rtl == RtlSupport::Absent {
        return None;
    }
    let is_wider =
        has(&|fact| matches!(fact, Fact::Write { printed_lanes, .. } if *printed_lanes > stage.launch.lanes));
    let reads_first_item = executed.instruction.sources[1] == Operand::Immediate(csr::FIRST_ITEM);
    if is_wider
        || stage.launch.lanes < 32 && reads_first_item && matches!(executed.instruction.meaning(), Meaning::Csr(_))
    {
        return Some("the RTL runs all the lanes that it was built with, whatever the launch asks for");
    }
    let own = caveat.or_else(|| Caveat::after(executed)).filter(|caveat| caveat.kind != CaveatKind::Doubtful);
    own.map(|caveat| caveat.text).or_else(|| match (executed.instruction.meaning(), difference.values?) {
        (Meaning::Float(FloatOp::Div | FloatOp::Sqrt), [ours, theirs])
            if stage.modes_vary && ours.abs_diff(theirs) == 1 =>
        {
            Some("the RTL's divider rounds by the frm of whichever warp is at issue when it starts a pass")
        }
        (Meaning::Load(_, width), [_, theirs]) => {
            of_load(executed, difference.address?, width, theirs, identity, stage)
        }
        _ => None,
    })
}

/// For an instruction that the log does not reach.
pub fn absence(next: Option<Instruction>, previous: Option<&Executed>, stage: &Stage) -> Option<&'static str> {
    let of_rtl = |instruction: Instruction| {
        let caveat = Caveat::before(&Warp::starting_at(0, Place::default()), &instruction, stage.revision);
        caveat.filter(|caveat| caveat.kind == CaveatKind::RtlLacks).map(|caveat| caveat.text)
    };
    let previous = previous.map(|previous| previous.instruction);
    match stage.is_rtl() {
        true => next.and_then(of_rtl).or_else(|| previous.and_then(of_rtl)),
        false => next.as_ref().and_then(of_spike),
    }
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

/// For a load of which the log has another value.
fn of_load(
    executed: &Executed,
    address: u32,
    width: Width,
    theirs: u32,
    identity: &Identity,
    stage: &Stage,
) -> Option<&'static str> {
    let (launch, is_private) = (stage.launch, executed.instruction.meaning().is_private_access());
    let space = identity.route(is_private).space_of(address);
    let store = stage.memory.last_store(space, address);
    let is_stale = |word: u32| width.read(&word.to_le_bytes()[address as usize % 4..]) == Some(theirs);
    let mut line = (0..LINE_BYTES).step_by(width.bytes() as usize).map(|offset| address & !(LINE_BYTES - 1) | offset);
    let is_cached = !LOCAL_WINDOW.contains(&address) && stage.warps() > 1;
    Some(match store {
        Some(store) if stage.suspect_stores.contains_key(&store.pc) => stage.suspect_stores[&store.pc],
        Some(_)
            if LOCAL_WINDOW.contains(&address)
                && launch.group_count() > 1
                && address.wrapping_sub(identity.place(launch, false).local_base) >= launch.local_bytes =>
        {
            "this is outside the local memory that the launch declares, so on the RTL groups overwrite it for each other"
        }
        Some(_) if is_private && stage.private_reach >= launch.private_bytes / launch.warps_per_group => {
            "the RTL also steps the private base from warp to warp, so a well-filled private memory overlaps the next"
        }
        Some(store) if is_cached && store.replaced.is_some_and(is_stale) => {
            "the log has the value from before that store, and the RTL's data cache can lose a store that hits while a line is filled"
        }
        _ if is_cached && line.any(|other| stage.memory.load(space, other, width) == Some(theirs)) => {
            "the log has another word of the same line, and the RTL's data cache can give a hit the offsets of a miss"
        }
        _ => return None,
    })
}
