//! A place where a log departs from us, and its wording.

use ventus_exec::{Executed, Lanes, Memory};
use ventus_isa::Operand;
use ventus_program::Element;
use ventus_report::{Explainer, Finding, Kind, explain};

use super::identity::Identity;
use super::stage::Stage;

const MAX_LISTED_WARPS: usize = 64;

/// What differs.
#[derive(Debug, Clone, Default)]
pub struct Difference {
    pub line: u64,
    pub what: String,
    pub lane: Option<usize>,
    pub address: Option<u32>,
    /// Ours and the log's.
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

    /// With the values of the first of the `wrong` lanes.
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
pub struct Divergence(pub Box<Placed>);

#[derive(Debug, Clone)]
pub struct Placed {
    pub difference: Difference,
    pub pc: u32,
    pub identity: Identity,
    pub details: Vec<String>,
    pub known: Option<&'static str>,
}

/// A warp that the log leaves unfinished, as a divergence at its next instruction.
pub struct Stuck {
    pub next: Divergence,
    /// Then another warp is more likely the cause.
    pub is_at_barrier: bool,
}

impl Divergence {
    pub fn new(
        difference: Difference,
        pc: u32,
        identity: Identity,
        details: Vec<String>,
        known: Option<&'static str>,
    ) -> Self {
        Self(Box::new(Placed { difference, pc, identity, details, known }))
    }

    pub fn line(&self) -> u64 {
        self.0.difference.line
    }

    /// What is missing at the end of the log, if anything. It also counts the unfinished warps.
    pub fn early_end(mut stuck: Vec<Stuck>, stage: &mut Stage) -> Option<Self> {
        let not_started = stage.warps_not_started();
        stage.report.unfinished_warps = not_started + stuck.len() as u64;
        stuck.sort_by_key(|stuck| (stuck.next.line(), stuck.is_at_barrier, stuck.next.0.identity.likeliest(stage)));
        let mut first = match stuck.first() {
            Some(first) => first.next.clone(),
            None if not_started == 0 => return None,
            None => {
                let what = if stage.report.format.is_some() {
                    "the log ends early"
                } else {
                    "the log has no line about an instruction"
                };
                let identity = match stage.is_rtl() {
                    true => Identity::unknown(stage.launch, 0, None),
                    false => Identity::known(
                        stage.launch,
                        0,
                        (stage.warps_started / u64::from(stage.launch.warps_per_group)) as u32,
                        0,
                    ),
                };
                Self::new(Difference::new(stage.report.lines, what), stage.launch.start_pc, identity, Vec::new(), None)
            }
        };
        let details = &mut first.0.details;
        for Stuck { next: Self(next), is_at_barrier } in stuck.iter().take(MAX_LISTED_WARPS).skip(1) {
            let state = if *is_at_barrier { "waits at a barrier before" } else { "has yet to finish" };
            details.push(format!("{} {state} {}", who(&next.identity, stage), code_at(next.pc, stage)));
        }
        if stuck.len() > MAX_LISTED_WARPS {
            details.push(format!("{} more warps are unfinished", stuck.len() - MAX_LISTED_WARPS));
        }
        if not_started > 0 {
            let warps = if not_started == 1 { "warp has" } else { "warps have" };
            details.push(format!("{not_started} {warps} yet to start, at {}", code_at(stage.launch.start_pc, stage)));
        }
        Some(first)
    }

    pub fn into_finding(self, stage: &Stage) -> Finding {
        let Placed { difference, pc, identity, details, known } = *self.0;
        let Difference { line, what, lane, address, values, are_floats } = difference;
        let ((path, line), (group, warp)) = (stage.locate(line), identity.likeliest(stage));
        let kernel = &stage.launch.kernel;
        let launch =
            if stage.launch_index > 0 { format!(" (launch {})", stage.launch_index + 1) } else { String::new() };
        let in_lane = lane.map_or_else(String::new, |lane| format!(", lane {lane}"));
        let mut lines = vec![
            format!("{}:{line}: {what}", path.display()),
            format!("at {}", code_at(pc, stage)),
            format!("in kernel {kernel}{launch}, {}{in_lane}", who(&identity, stage)),
        ];
        lines.extend(values.map(|values| both(values, are_floats)));
        lines.extend(details);
        lines.push(match known {
            Some(text) => format!("a known difference may explain it: {text}"),
            None => "this is no known difference between upstream's models".to_owned(),
        });
        let mut finding = Finding::new(Kind::Mismatch, lines.join("\n  "));
        (finding.pc, finding.address, finding.line) = (Some(pc), address, Some(line));
        finding.kernel = Some(kernel.clone());
        (finding.group, finding.warp, finding.lane) = (Some(group), Some(warp), lane.map(|lane| lane as u32));
        finding.symbol = explainer(stage, &Memory::default()).symbol(pc);
        finding.instruction = stage.decode(pc, None).map(|instruction| instruction.disassemble(pc));
        (finding.expected, finding.found) = values.map(|[ours, theirs]| (ours, theirs)).unzip();
        finding.known_difference = known.map(str::to_owned);
        finding
    }
}

fn explainer<'a>(stage: &'a Stage, memory: &'a Memory) -> Explainer<'a> {
    Explainer { launch: stage.launch, program: stage.program(), memory }
}

fn code_at(pc: u32, stage: &Stage) -> String {
    let place = explainer(stage, &Memory::default()).place(pc);
    stage.decode(pc, None).map_or(place.clone(), |instruction| format!("{place}: {}", instruction.disassemble(pc)))
}

fn who(identity: &Identity, stage: &Stage) -> String {
    let ([x, y, z], warp) = identity.likeliest(stage);
    let doubt = if identity.name(stage.launch).is_some() { "" } else { "perhaps " };
    let seat = identity.seat.map_or_else(String::new, |seat| format!(" (SM {}, slot {})", seat.sm, seat.slot));
    format!("{doubt}group ({x}, {y}, {z}), warp {warp}{seat}")
}

fn both(values: [u32; 2], are_floats: bool) -> String {
    let [ours, theirs] =
        values.map(|bits| if are_floats { Element::F32.show(bits.into()) } else { format!("{bits:#010x}") });
    let text = format!("we have {ours}, and the log has {theirs}");
    match values.iter().all(|&bits| are_floats && f32::from_bits(bits).is_finite()) {
        true => format!("{text}: {} ulps away", Element::F32.ulps_between(values[0].into(), values[1].into())),
        false => text,
    }
}
