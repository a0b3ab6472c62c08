//! Names the checker's findings as a compiler words its diagnostics. Those of one kind at one pc become one finding.

use std::collections::HashMap;
use std::sync::Arc;

use ventus_exec::{Launch, Memory, Warp, WarpId, lanes_in};
use ventus_isa::metadata::{GLOBAL_OFFSET, GLOBAL_SIZE};
use ventus_isa::{Instruction, Operand, SCALAR_NAMES};
use ventus_program::{Program, SourceLine};
use ventus_report::{Finding, Kind, explain};

/// A launch reports at most this many different findings.
const MAX_FINDINGS: usize = 200;
const MAX_CALL_DEPTH: usize = 256;
const MAX_QUOTE_CHARS: usize = 160;
const RETURN_ADDRESS: Operand = Operand::Scalar(1);
pub const CHECK_THE_INDEX: &str = "check the index against the length, also in work-items past the end of the data";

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
    /// Follows a jump that is about to run. Returns whether it may be a call or a return.
    pub fn follow(&mut self, pc: u32, jump: &Instruction, warp: &Warp) -> bool {
        if jump.destination == RETURN_ADDRESS && self.0.len() < MAX_CALL_DEPTH {
            self.0.push(pc);
        } else if jump.sources[0] == RETURN_ADDRESS {
            self.0.pop_if(|call| call.wrapping_add(4) == warp.read(RETURN_ADDRESS, 0));
        }
        [jump.destination, jump.sources[0]].contains(&RETURN_ADDRESS)
    }

    /// Returns the pc of each call, starting with the innermost.
    pub fn pcs(&self) -> impl Iterator<Item = u32> {
        self.0.iter().rev().copied()
    }
}

/// The parts of a finding's message that depend on what was found.
pub struct Explanation {
    cause: String,
    details: Vec<String>,
    remedy: &'static str,
    other_pc: Option<u32>,
    pub address: Option<u32>,
}

impl Explanation {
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
pub struct Names {
    pub launch: Launch,
    offset: [u32; 3],
    global_size: [u32; 3],
    program: Option<Arc<Program>>,
}

pub struct Diagnostics {
    pub names: Names,
    pub found: Vec<Finding>,
    positions: HashMap<(u8, u32), usize>,
}

impl Diagnostics {
    pub fn new(launch: &Launch, program: Option<Arc<Program>>, memory: &Memory) -> Self {
        Self { names: Names::new(launch, program, memory), found: Vec::new(), positions: HashMap::new() }
    }

    /// Reports a finding, or counts it if it has been reported before. `explain` is called only the first time.
    #[cold]
    pub fn report(
        &mut self,
        kind: Kind,
        at: &At,
        lane: usize,
        calls: &CallStack,
        explain: impl FnOnce(&Names) -> Explanation,
    ) {
        if let Some(&position) = self.positions.get(&(kind as u8, at.pc)) {
            self.found[position].count += 1;
        } else if self.found.len() < MAX_FINDINGS {
            self.positions.insert((kind as u8, at.pc), self.found.len());
            let Explanation { cause, details, remedy, other_pc, address } = explain(&self.names);
            let (place, text) = (at.warp.place, at.instruction.disassemble(at.pc));
            let lines = [
                format!("at {}: {text}", self.names.code(at.pc)),
                format!("by {}", self.names.work_item(place.group, place.warp, lane as u32)),
            ];
            let lines =
                lines.into_iter().chain(self.names.callers(calls)).chain(details).chain([format!("help: {remedy}")]);
            let mut finding = Finding::new(kind, self.names.message(at.pc, &cause, lines));
            (finding.pc, finding.other_pc, finding.address) = (Some(at.pc), other_pc, address);
            finding.kernel = Some(self.names.launch.kernel.clone());
            (finding.group, finding.warp, finding.lane) = (Some(place.group), Some(place.warp), Some(lane as u32));
            (finding.symbol, finding.source) = (self.names.symbol(at.pc), self.names.line(at.pc));
            finding.instruction = Some(text);
            self.found.push(finding);
        }
    }

    pub fn annotate(&self, fault: &mut Finding, calls: &CallStack, place: Option<String>) {
        let (Some(pc), Some(group), Some(warp), Some(lane)) = (fault.pc, fault.group, fault.warp, fault.lane) else {
            return;
        };
        if fault.kind == Kind::Hang {
            return;
        }
        let Some((cause, rest)) = fault.message.split_once("\n  ") else { return };
        let code = rest.lines().next().map(str::to_owned);
        let lines = code.into_iter().chain([format!("by {}", self.names.work_item(group, warp, lane))]);
        let advice =
            place.into_iter().flat_map(|place| [format!("that is {place}"), format!("help: {}", CHECK_THE_INDEX)]);
        fault.message = self.names.message(pc, cause, lines.chain(self.names.callers(calls)).chain(advice));
        fault.source = self.names.line(pc);
    }

    pub fn finish(self) -> Vec<Finding> {
        self.found
    }
}

impl Names {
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

    /// Returns a line for each call but the outermost, which is always the start-up code's.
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
