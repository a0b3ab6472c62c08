//! A place where a log departs from us, and its wording.

use ventus_exec::{Executed, Lanes, Memory};
use ventus_isa::Operand;
use ventus_program::Element;
use ventus_report::{Explainer, Finding, Kind, explain};

use super::identity::Identity;
use super::replay::Replay;

const MAX_LISTED_WARPS: usize = 64;

/// What differs between us and one line of a log.
#[derive(Debug, Clone, Default)]
pub struct Difference {
    pub line: u64,
    pub what: String,
    pub lane: Option<usize>,
    pub address: Option<u32>,
    /// Our value and the log's.
    pub values: Option<[u32; 2]>,
    pub are_floats: bool,
}

impl Difference {
    pub fn new(line: u64, what: impl Into<String>) -> Self {
        Self { line, what: what.into(), ..Self::default() }
    }

    pub fn values(self, ours: u32, theirs: u32) -> Self {
        Self { values: Some([ours, theirs]), ..self }
    }

    /// Makes a difference that shows the values of the first of the `wrong` lanes.
    pub fn in_lanes(line: u64, what: &str, wrong: u32, executed: &Executed, ours: &Lanes, theirs: &Lanes) -> Self {
        let (lane, instruction) = (wrong.trailing_zeros() as usize, &executed.instruction);
        let has_lanes = instruction.is_vector() && !matches!(instruction.destination, Operand::Scalar(_));
        let place = if has_lanes { format!(" in {}", explain::lanes(wrong)) } else { String::new() };
        Self { lane: has_lanes.then_some(lane), ..Self::new(line, format!("{what} differs{place}")) }
            .values(ours[lane], theirs[lane])
    }

    pub fn of_masks(line: u64, what: &str, ours: u32, theirs: u32) -> Self {
        let what = format!("{what} differs in {}", explain::lanes(ours ^ theirs));
        Self { lane: Some((ours ^ theirs).trailing_zeros() as usize), ..Self::new(line, what) }.values(ours, theirs)
    }
}

/// A difference with its place.
#[derive(Debug, Clone)]
pub struct Mismatch(pub Box<PlacedDifference>);

#[derive(Debug, Clone)]
pub struct PlacedDifference {
    pub difference: Difference,
    pub pc: u32,
    pub identity: Identity,
    pub details: Vec<String>,
    pub known: Option<String>,
}

/// A warp that the log leaves unfinished, as a mismatch at its next instruction.
pub struct Unfinished {
    pub next: Mismatch,
    /// If the warp waits at a barrier, another warp is more likely the cause.
    pub is_at_barrier: bool,
}

impl Mismatch {
    pub fn new(
        difference: Difference,
        pc: u32,
        identity: Identity,
        details: Vec<String>,
        known: Option<String>,
    ) -> Self {
        Self(Box::new(PlacedDifference { difference, pc, identity, details, known }))
    }

    pub fn line(&self) -> u64 {
        self.0.difference.line
    }

    /// Returns what is missing at the end of the log, if anything. It also counts the unfinished warps.
    pub fn early_end(mut stuck: Vec<Unfinished>, replay: &mut Replay) -> Option<Self> {
        let not_started = replay.warps_not_started();
        replay.report.unfinished_warps = not_started + stuck.len() as u64;
        stuck.sort_by_key(|stuck| (stuck.next.line(), stuck.is_at_barrier, stuck.next.0.identity.likeliest(replay)));
        let mut first = match stuck.first() {
            Some(first) => first.next.clone(),
            None if not_started == 0 => return None,
            None => {
                let what = if replay.report.format.is_some() {
                    "the log ends early"
                } else {
                    "the log has no line about an instruction"
                };
                let identity = if replay.is_rtl() {
                    Identity::unknown(replay.launch, 0, None)
                } else {
                    let group = replay.warps_started / u64::from(replay.launch.warps_per_group);
                    Identity::known(replay.launch, 0, group as u32, 0)
                };
                Self::new(
                    Difference::new(replay.report.lines, what),
                    replay.launch.start_pc,
                    identity,
                    Vec::new(),
                    None,
                )
            }
        };
        let details = &mut first.0.details;
        for Unfinished { next: Self(next), is_at_barrier } in stuck.iter().take(MAX_LISTED_WARPS).skip(1) {
            let state = if *is_at_barrier { "waits at a barrier before" } else { "has yet to finish" };
            details.push(format!("{} {state} {}", who(&next.identity, replay), code_at(next.pc, replay)));
        }
        if stuck.len() > MAX_LISTED_WARPS {
            details.push(format!("{} more warps are unfinished", stuck.len() - MAX_LISTED_WARPS));
        }
        if not_started > 0 {
            let warps = if not_started == 1 { "warp has" } else { "warps have" };
            details.push(format!("{not_started} {warps} yet to start, at {}", code_at(replay.launch.start_pc, replay)));
        }
        Some(first)
    }

    pub fn into_finding(self, replay: &Replay) -> Finding {
        let PlacedDifference { difference, pc, identity, details, known } = *self.0;
        let Difference { line, what, lane, address, values, are_floats } = difference;
        let ((path, line), (group, warp)) = (replay.locate(line), identity.likeliest(replay));
        let kernel = &replay.launch.kernel;
        let launch =
            if replay.launch_index > 0 { format!(" (launch {})", replay.launch_index + 1) } else { String::new() };
        let in_lane = lane.map_or_else(String::new, |lane| format!(", lane {lane}"));
        let mut lines = vec![
            format!("{}:{line}: {what}", path.display()),
            format!("at {}", code_at(pc, replay)),
            format!("in kernel {kernel}{launch}, {}{in_lane}", who(&identity, replay)),
        ];
        lines.extend(values.map(|values| both(values, are_floats)));
        lines.extend(details);
        lines.push(match &known {
            Some(text) => format!("a known difference may explain it: {text}"),
            None => "this is no known difference between upstream's models".to_owned(),
        });
        let mut finding = Finding::new(Kind::Mismatch, lines.join("\n  "));
        (finding.pc, finding.address, finding.line) = (Some(pc), address, Some(line));
        finding.kernel = Some(kernel.clone());
        (finding.group, finding.warp, finding.lane) = (Some(group), Some(warp), lane.map(|lane| lane as u32));
        finding.symbol = explainer(replay, &Memory::default()).symbol(pc);
        finding.instruction = replay.decode(pc, None).map(|instruction| instruction.disassemble(pc));
        (finding.expected, finding.found) = values.map(|[ours, theirs]| (ours, theirs)).unzip();
        finding.known_difference = known;
        finding
    }
}

fn explainer<'a>(replay: &'a Replay, memory: &'a Memory) -> Explainer<'a> {
    Explainer { launch: replay.launch, program: replay.program(), memory }
}

fn code_at(pc: u32, replay: &Replay) -> String {
    let place = explainer(replay, &Memory::default()).place(pc);
    replay.decode(pc, None).map_or(place.clone(), |instruction| format!("{place}: {}", instruction.disassemble(pc)))
}

fn who(identity: &Identity, replay: &Replay) -> String {
    let ([x, y, z], warp) = identity.likeliest(replay);
    let doubt = if identity.name(replay.launch).is_some() { "" } else { "perhaps " };
    let seat = identity.seat.map_or_else(String::new, |seat| format!(" (SM {}, slot {})", seat.sm, seat.slot));
    format!("{doubt}group ({x}, {y}, {z}), warp {warp}{seat}")
}

fn both(values: [u32; 2], are_floats: bool) -> String {
    let [ours, theirs] =
        values.map(|bits| if are_floats { Element::F32.show(bits.into()) } else { format!("{bits:#010x}") });
    let text = format!("we have {ours}, and the log has {theirs}");
    if !are_floats || !values.iter().all(|&bits| f32::from_bits(bits).is_finite()) {
        return text;
    }
    format!("{text}: {} ulps away", Element::F32.ulps_between(values[0].into(), values[1].into()))
}
