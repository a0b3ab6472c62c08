//! Collects one instruction's lines from those of its slot, which the RTL prints as things complete.

use std::collections::VecDeque;

use ventus_isa::{Instruction, Meaning, Operand, Unit};
use ventus_log::Fact;

use super::evidence::Evidence;

/// A line of the RTL's that no instruction has claimed yet.
pub struct Event {
    pub line: u64,
    pub pc: u32,
    pub word: u32,
    pub instruction: Option<Instruction>,
    pub fact: Fact,
    pub repeats: bool,
}

/// The kinds of line.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LineKind {
    Request,
    Write,
    Reconvergence,
    Branch,
    Join,
    Jump,
    Barrier,
    End,
}

impl LineKind {
    pub fn of(fact: &Fact) -> Self {
        match fact {
            Fact::Request { .. } => Self::Request,
            Fact::Reconvergence(_) => Self::Reconvergence,
            Fact::Branch { .. } => Self::Branch,
            Fact::Join(_) => Self::Join,
            Fact::Jump(_) => Self::Jump,
            Fact::Barrier => Self::Barrier,
            Fact::End => Self::End,
            _ => Self::Write,
        }
    }

    /// Whether the warp issues nothing further until it is printed.
    pub fn steers(self) -> bool {
        !matches!(self, Self::Request | Self::Write | Self::Reconvergence)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Request => "`lsu` line",
            Self::Write => "result",
            Self::Reconvergence => "`setrpc` line",
            Self::Branch => "`vbranch` line",
            Self::Join => "`join` line",
            Self::Jump => "`Jump?` line",
            Self::Barrier => "`barrier` line",
            Self::End => "`endprg` line",
        }
    }
}

pub struct Completion {
    pub pc: u32,
    pub instruction: Instruction,
    /// The lines that have yet to come.
    pub awaited: Vec<LineKind>,
    pub events: Vec<Event>,
    /// How many pending events have been passed over, as those of later instructions.
    /// Whether a `setrpc` line was among those.
    passed: usize,
    passed_reconvergence: bool,
    /// Whether an `endprg` line was among those, after which any line may belong to the slot's next warp.
    pub passed_end: bool,
}

impl Completion {
    pub fn new(pc: u32, instruction: Instruction) -> Self {
        let first: &[LineKind] = match instruction.meaning() {
            meaning if meaning.accesses_memory() => &[LineKind::Request],
            Meaning::Branch(_) | Meaning::Jump => &[LineKind::Jump],
            Meaning::SimtBranch(_) => &[LineKind::Branch],
            Meaning::Join => &[LineKind::Join, LineKind::Jump],
            Meaning::SetReconvergence => &[LineKind::Reconvergence],
            Meaning::Barrier | Meaning::SubgroupBarrier => &[LineKind::Barrier],
            Meaning::End | Meaning::Trap => &[LineKind::End],
            _ => &[],
        };
        let writes = instruction.destinations().filter(|&register| register != Operand::None).map(|_| LineKind::Write);
        let awaited = first.iter().copied().chain(writes).collect();
        Self { pc, instruction, awaited, events: Vec::new(), passed: 0, passed_reconvergence: false, passed_end: false }
    }

    /// Claims the lines that the instruction awaits. An error holds a line that is still missing, and the event that
    /// cannot have overtaken it.
    pub fn collect<'a>(&mut self, pending: &'a mut VecDeque<Event>) -> Result<(), (LineKind, &'a Event)> {
        while !self.awaited.is_empty() && self.passed < pending.len() {
            let event = &pending[self.passed];
            let kind = LineKind::of(&event.fact);
            if event.pc == self.pc
                && let Some(index) = self.awaited.iter().position(|&awaited| awaited == kind)
            {
                self.awaited.remove(index);
                if let Fact::Branch { jumps: true, .. } = event.fact {
                    self.awaited.push(LineKind::Jump);
                }
                self.events.extend(pending.remove(self.passed));
            } else if let Some(&awaited) = self.awaited.iter().find(|&&awaited| !self.may_overtake(event, awaited)) {
                return Err((awaited, &pending[self.passed]));
            } else {
                self.passed += 1;
                self.passed_reconvergence |= kind == LineKind::Reconvergence;
                self.passed_end |= kind == LineKind::End;
            }
        }
        Ok(())
    }

    /// Whether a later instruction's line can come before an awaited one. Without this test, a missing line in a loop
    /// would be made up for by that of the next round.
    fn may_overtake(&self, event: &Event, awaited: LineKind) -> bool {
        let (kind, ours) = (LineKind::of(&event.fact), &self.instruction);
        let uses_result = ours.destination != Operand::Scalar(0)
            && event.instruction.is_some_and(|later| later.operands().contains(&ours.destination));
        let shares_queue = kind == LineKind::Write
            && matches!(ours.row.unit, Unit::ScalarAlu | Unit::VectorAlu | Unit::Csr)
            && !ours.row.needs_2026
            && event.instruction.is_some_and(|later| later.row.unit == ours.row.unit && !later.row.needs_2026);
        let follows_issue = kind.steers()
            && (ours.meaning() == Meaning::Jump || ours.row.unit == Unit::Csr && self.passed_reconvergence);
        match awaited {
            _ if self.passed_end => true,
            LineKind::Request => {
                kind != LineKind::Request && !self.events.iter().any(|own| LineKind::of(&own.fact) == LineKind::Write)
            }
            // `csrr.v` is on no scoreboard, and comes last at its port.
            LineKind::Write if ours.meaning() == Meaning::VectorCsr => true,
            LineKind::Write => !(uses_result || shares_queue || follows_issue),
            _ => false,
        }
    }

    pub fn request_line(&self) -> Option<u64> {
        self.events.iter().find(|event| matches!(event.fact, Fact::Request { .. })).map(|event| event.line)
    }

    /// Returns what the claimed lines say. `otherwise` is the line to blame if there are none.
    pub fn into_evidence(self, otherwise: u64) -> Evidence {
        Evidence {
            line: self.events.first().map_or(otherwise, |event| event.line),
            words: self.events.iter().map(|event| (event.line, event.word)).collect(),
            facts: self.events.into_iter().map(|event| (event.line, event.fact)).collect(),
        }
    }
}
