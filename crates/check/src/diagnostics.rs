//! Findings in the manner of a compiler's diagnostics, folded by kind and pc.

use std::collections::HashMap;
use std::sync::Arc;

use ventus_exec::{Launch, Memory, Warp, WarpId, lanes_in};
use ventus_isa::metadata::{GLOBAL_OFFSET, GLOBAL_SIZE};
use ventus_isa::{Instruction, Operand, SCALAR_NAMES};
use ventus_program::{Program, SourceLine};
use ventus_report::{Finding, Kind, explain};

/// Distinct ones, in a launch.
const MAX_FINDINGS: usize = 200;
const MAX_CALL_DEPTH: usize = 256;
const MAX_QUOTE_CHARS: usize = 160;
const RETURN_ADDRESS: Operand = Operand::Scalar(1);

/// A warp that is about to run an instruction.
pub struct At<'a> {
    pub id: WarpId,
    pub pc: u32,
    pub instruction: &'a Instruction,
    pub warp: &'a Warp,
}

impl At<'_> {
    pub fn first_lane(&self) -> usize {
        lanes_in(self.warp.mask()).next().unwrap_or(0)
    }
}

/// The calls that a warp is inside.
#[derive(Default)]
pub struct CallStack(Vec<u32>);

impl CallStack {
    /// Call it before a jump runs.
    /// Returns whether the jump may be a call or a return.
    pub fn follow(&mut self, pc: u32, jump: &Instruction, warp: &Warp) -> bool {
        if jump.destination == RETURN_ADDRESS && self.0.len() < MAX_CALL_DEPTH {
            self.0.push(pc);
        } else if jump.sources[0] == RETURN_ADDRESS {
            self.0.pop_if(|call| call.wrapping_add(4) == warp.read(RETURN_ADDRESS, 0));
        }
        [jump.destination, jump.sources[0]].contains(&RETURN_ADDRESS)
    }

    /// From the innermost.
    pub fn pcs(&self) -> impl Iterator<Item = u32> {
        self.0.iter().rev().copied()
    }
}

pub struct Story {
    cause: String,
    details: Vec<String>,
    remedy: &'static str,
    other_pc: Option<u32>,
    pub address: Option<u32>,
}

impl Story {
    pub fn new(cause: String, remedy: &'static str) -> Self {
        Self { cause, details: Vec::new(), remedy, other_pc: None, address: None }
    }

    pub fn with(mut self, detail: String) -> Self {
        self.details.push(detail);
        self
    }

    pub fn with_other(self, pc: u32, detail: String) -> Self {
        Self { other_pc: Some(pc), ..self.with(detail) }
    }

    pub fn at(self, address: u32) -> Self {
        Self { address: Some(address), ..self }
    }
}

/// Names for places in the program and in the launch.
pub struct Words {
    pub launch: Launch,
    offset: [u32; 3],
    global_size: [u32; 3],
    program: Option<Arc<Program>>,
}

pub struct Diagnostics {
    pub words: Words,
    pub found: Vec<Finding>,
    positions: HashMap<(u8, u32), usize>,
}

impl Diagnostics {
    pub fn new(launch: &Launch, program: Option<Arc<Program>>, memory: &Memory) -> Self {
        Self { words: Words::new(launch, program, memory), found: Vec::new(), positions: HashMap::new() }
    }

    /// `story` is asked for only the first time.
    #[cold]
    pub fn report(&mut self, kind: Kind, at: &At, lane: usize, calls: &CallStack, story: impl FnOnce(&Words) -> Story) {
        if let Some(&position) = self.positions.get(&(kind as u8, at.pc)) {
            self.found[position].count += 1;
        } else if self.found.len() < MAX_FINDINGS {
            self.positions.insert((kind as u8, at.pc), self.found.len());
            let Story { cause, details, remedy, other_pc, address } = story(&self.words);
            let (place, text) = (at.warp.place, at.instruction.disassemble(at.pc));
            let lines = [
                format!("at {}: {text}", self.words.code(at.pc)),
                format!("by {}", self.words.work_item(place.group, place.warp, lane as u32)),
            ];
            let lines =
                lines.into_iter().chain(self.words.callers(calls)).chain(details).chain([format!("help: {remedy}")]);
            let mut finding = Finding::new(kind, self.words.message(at.pc, &cause, lines));
            (finding.pc, finding.other_pc, finding.address) = (Some(at.pc), other_pc, address);
            finding.kernel = Some(self.words.launch.kernel.clone());
            (finding.group, finding.warp, finding.lane) = (Some(place.group), Some(place.warp), Some(lane as u32));
            (finding.symbol, finding.source) = (self.words.symbol(at.pc), self.words.line(at.pc));
            finding.instruction = Some(text);
            self.found.push(finding);
        }
    }

    pub fn annotate(&self, fault: &mut Finding, calls: &CallStack, place: Option<String>) {
        let (Some(pc), Some(group), Some(warp), Some(lane)) = (fault.pc, fault.group, fault.warp, fault.lane) else {
            return;
        };
        let Some((cause, rest)) = fault.message.split_once("\n  ").filter(|_| fault.kind != Kind::Hang) else { return };
        let code = rest.lines().next().map(str::to_owned);
        let lines = code.into_iter().chain([format!("by {}", self.words.work_item(group, warp, lane))]);
        let advice = place
            .into_iter()
            .flat_map(|place| [format!("that is {place}"), format!("help: {}", super::accesses::CHECK_THE_INDEX)]);
        fault.message = self.words.message(pc, cause, lines.chain(self.words.callers(calls)).chain(advice));
        fault.source = self.words.line(pc);
    }

    pub fn finish(self) -> Vec<Finding> {
        self.found
    }
}

impl Words {
    pub fn new(launch: &Launch, program: Option<Arc<Program>>, memory: &Memory) -> Self {
        let [offset, global_size] = [GLOBAL_OFFSET, GLOBAL_SIZE].map(|field| {
            [0, 4, 8].map(|axis| memory.read_word(launch.metadata.wrapping_add(field + axis)).unwrap_or(0))
        });
        Self { launch: launch.clone(), offset, global_size, program }
    }

    /// A partial group has only what is left of the global size. A dump may state a global size that means nothing.
    pub fn size_of(&self, group: [u32; 3]) -> [u32; 3] {
        [0, 1, 2].map(|axis| {
            let (global, local) = (self.global_size[axis], self.launch.local_size[axis].max(1));
            let is_sound = global.div_ceil(local) == self.launch.groups[axis];
            if is_sound { global.saturating_sub(group[axis] * local).clamp(1, local) } else { local }
        })
    }

    pub fn work_item(&self, group: [u32; 3], warp: u32, lane: u32) -> String {
        let (sizes, linear) = (self.size_of(group), warp * self.launch.lanes + lane);
        let local = [linear % sizes[0], linear / sizes[0] % sizes[1], linear / sizes[0] / sizes[1]];
        let start = [0, 1, 2].map(|axis| group[axis] * self.launch.local_size[axis]);
        let global = [0, 1, 2].map(|axis| (start[axis] + local[axis]).wrapping_add(self.offset[axis]));
        let [global, local, group] = [global, local, group].map(|[x, y, z]| format!("({x}, {y}, {z})"));
        format!("work-item {global}: local id {local} of group {group}, warp {warp}, lane {lane}")
    }

    fn line_at(&self, pc: u32) -> Option<SourceLine<'_>> {
        self.program.as_ref()?.source_map().line_at(pc)
    }

    fn line(&self, pc: u32) -> Option<String> {
        self.line_at(pc).map(|line| line.to_string())
    }

    fn symbol(&self, pc: u32) -> Option<String> {
        self.program.as_ref()?.name_of(pc)
    }

    pub fn code(&self, pc: u32) -> String {
        explain::place(self.program.as_deref(), pc)
    }

    pub fn place(&self, pc: u32) -> String {
        self.line(pc).map_or_else(|| self.code(pc), |line| format!("{line}, {}", self.code(pc)))
    }

    /// The outermost call is the start-up code's, which says nothing.
    fn callers(&self, calls: &CallStack) -> impl Iterator<Item = String> {
        calls.pcs().take(calls.0.len().saturating_sub(1)).map(|pc| format!("called from {}", self.place(pc)))
    }

    fn message(&self, pc: u32, cause: &str, details: impl Iterator<Item = String>) -> String {
        let quote = self.line_at(pc).zip(self.program.as_ref()).and_then(|(line, program)| {
            let source = program.source_text(line.file)?;
            let text = source.lines().nth(line.line as usize - 1)?.trim().replace('\t', " ");
            Some(format!("{} | {}", line.line, text.chars().take(MAX_QUOTE_CHARS).collect::<String>()))
        });
        let head = self.line(pc).map_or_else(|| cause.to_owned(), |line| format!("{line}: {cause}"));
        quote.into_iter().chain(details).fold(head, |text, line| format!("{text}\n  {line}"))
    }
}

pub fn name(register: Operand) -> String {
    match register {
        Operand::Scalar(number) => {
            SCALAR_NAMES.get(usize::from(number)).map_or_else(|| format!("x{number}"), |name| (*name).to_owned())
        }
        Operand::Vector(number) => format!("v{number}"),
        _ => String::new(),
    }
}
