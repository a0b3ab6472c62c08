//! Puts a kernel's faults and hangs, and the faults of the RTL that it meets, into words.

use ventus_exec::{
    Access, Buffer, Caveat, Fault, Hang, LOCAL_WINDOW, Launch, LiveWarp, Location, Memory, Role, Stop, Trap, lanes_in,
};
use ventus_isa::{Foreign, csr};
use ventus_machine::{FaultKind, RtlFault};
use ventus_program::Program;

use crate::report::{Finding, Kind};

/// Further from a buffer than this, an address is more likely wild than an overrun.
const NEAR_BYTES: u64 = 1 << 20;

/// Puts the findings of one launch into words.
pub struct Explainer<'a> {
    /// The launch that the findings belong to.
    pub launch: &'a Launch,
    /// The program whose symbols name a pc, if there is one.
    pub program: Option<&'a Program>,
    /// The memory whose buffers name an address.
    pub memory: &'a Memory,
}

impl Explainer<'_> {
    /// Says why the launch ended early.
    pub fn stop(&self, stop: &Stop) -> Finding {
        match stop {
            Stop::Fault(fault) => self.fault(fault),
            Stop::Hang { why, warps } => self.hang(*why, warps),
            Stop::Interrupted => self.finding(Kind::Interrupted, format!("{} was interrupted", self.launch.kernel)),
        }
    }

    /// Says which fault of the RTL an instruction has met.
    pub fn caveat(&self, &Caveat { pc, instruction, fault }: &Caveat) -> Finding {
        let kind = note_kind(fault);
        let text = instruction.disassemble(pc);
        let message = format!("{}\n  at {}: {text}", fault.text(), self.place(pc));
        Finding { pc: Some(pc), symbol: self.symbol(pc), instruction: Some(text), ..self.finding(kind, message) }
    }

    /// Says which fault of the RTL the launch meets by its shape, whatever its code does.
    pub fn launch_caveat(&self, fault: RtlFault) -> Finding {
        self.finding(note_kind(fault), format!("{}: {}", self.launch.kernel, fault.text()))
    }

    fn fault(&self, &Fault { location, trap }: &Fault) -> Finding {
        let illegal = |cause: String| (Kind::IllegalInstruction, cause);
        let (kind, cause) = match trap {
            Trap::IllegalWord(word) => illegal(match Foreign::of(word) {
                Some(foreign) => format!("the word {word:#010x} is {foreign}"),
                None => format!("the word {word:#010x} is not an instruction"),
            }),
            Trap::Needs2026 => {
                let name = location.instruction.map_or("this instruction", |instruction| instruction.row.name);
                illegal(format!("ventus-2025 does not have {name}: use --machine ventus-2026"))
            }
            Trap::MmaLacksLanes { lanes: lanes @ ..32, .. } => {
                illegal(format!("mma needs a warp of 32 lanes, and this one has {lanes}"))
            }
            Trap::MmaLacksLanes { active, .. } => illegal(format!(
                "mma needs all 32 lanes, but the warp has diverged or is partial, with only {active} active"
            )),
            Trap::MmaPastRegisters { first, count } => {
                illegal(format!("a matrix takes {count} registers from v{first}, but the last is v255"))
            }
            Trap::PerLaneCsr(number) => {
                let name = csr::name(number).unwrap_or("the CSR");
                illegal(format!("{name} holds an id for each lane: it can only be read, with csrr.v"))
            }
            Trap::UnknownCsr(number) => illegal(format!("there is no CSR {number:#x}")),
            Trap::ReadOnlyCsr(number) => {
                illegal(format!("{} cannot be written", csr::name(number).unwrap_or("the CSR")))
            }
            Trap::InvalidRounding(mode) => illegal(format!("{mode} is not a rounding mode")),
            Trap::Requested => illegal("Ventus has no traps, so nothing answers this instruction".to_owned()),
            Trap::BadPc(pc) if !pc.is_multiple_of(4) => {
                (Kind::Misaligned, format!("the pc went to {pc:#010x}, which is not a multiple of 4"))
            }
            Trap::BadPc(pc) => (Kind::OutOfBounds, format!("the pc went to {pc:#010x}, {}", self.outside(pc, 4))),
            Trap::OutOfBounds(access) => {
                (Kind::OutOfBounds, format!("{} is {}", describe(access), self.outside(access.address, access.bytes)))
            }
            Trap::Misaligned(access) => (Kind::Misaligned, format!("{} is not aligned to its size", describe(access))),
            Trap::HostIsFull(access) => {
                (Kind::OutOfMemory, format!("the host has no memory left for {}", describe(access)))
            }
            Trap::DivergentEnd { join_pc, waiting } => {
                let join = self.place(join_pc);
                (
                    Kind::DivergentEnd,
                    format!(
                        "the warp ended while diverged, before {} could meet it at a join at {join}",
                        lanes(waiting)
                    ),
                )
            }
        };
        let (lane, address) = match trap {
            Trap::OutOfBounds(access) | Trap::Misaligned(access) | Trap::HostIsFull(access) => {
                (access.lane, Some(access.address))
            }
            Trap::BadPc(pc) => (None, Some(pc)),
            _ => (None, None),
        };
        let location = Location { mask: lane.map_or(location.mask, |lane| 1 << lane), ..location };
        let message = format!(
            "{cause}\n  at {}\n  in kernel {}, {}",
            self.code_at(&location),
            self.launch.kernel,
            who(&location)
        );
        Finding { address, ..self.finding_at(kind, message, &location) }
    }

    fn hang(&self, why: Hang, warps: &[LiveWarp]) -> Finding {
        let kernel = &self.launch.kernel;
        let mut message = match why {
            Hang::StateRepeats => format!("kernel {kernel} hangs: its whole state repeats, so it can never end"),
            Hang::ModelStalled => format!("the timing model stalled in kernel {kernel}: this is a bug in ventus-emu"),
            Hang::InstructionLimit(limit) => {
                format!(
                    "kernel {kernel} is taken to hang: it has run its limit of {limit} warp instructions (--max-instructions)"
                )
            }
        };
        for LiveWarp { location, waits_for } in warps {
            let state = match (waits_for.as_slice(), why) {
                ([], Hang::StateRepeats) => "loops for ever".to_owned(),
                ([], _) => "is running".to_owned(),
                (others, _) => format!("waits at a barrier for {}", numbered("warp", others.iter().copied())),
            };
            message += &format!("\n  {} {state}, at {}", who(location), self.code_at(location));
        }
        match warps.iter().min_by_key(|warp| warp.waits_for.len()) {
            Some(culprit) => self.finding_at(Kind::Hang, message, &culprit.location),
            None => self.finding(Kind::Hang, message),
        }
    }

    fn finding(&self, kind: Kind, message: String) -> Finding {
        Finding { kernel: Some(self.launch.kernel.clone()), ..Finding::new(kind, message) }
    }

    fn finding_at(&self, kind: Kind, message: String, location: &Location) -> Finding {
        Finding {
            pc: Some(location.pc),
            group: Some(location.group),
            warp: Some(location.warp),
            lane: lanes_in(location.mask).next().map(|lane| lane as u32),
            symbol: self.symbol(location.pc),
            instruction: self.instruction(location),
            ..self.finding(kind, message)
        }
    }

    /// Names a pc by its symbol and offset, if the program has a symbol there.
    pub fn symbol(&self, pc: u32) -> Option<String> {
        self.program?.name_of(pc)
    }

    /// Shows a pc with its symbol, as [`place`] does.
    pub fn place(&self, pc: u32) -> String {
        place(self.program, pc)
    }

    fn instruction(&self, location: &Location) -> Option<String> {
        let undefined = || self.memory.read_word(location.pc).map(|word| format!(".word {word:#010x}"));
        location.instruction.map(|instruction| instruction.disassemble(location.pc)).or_else(undefined)
    }

    fn code_at(&self, location: &Location) -> String {
        self.instruction(location)
            .map_or_else(|| self.place(location.pc), |text| format!("{}: {text}", self.place(location.pc)))
    }

    /// Describes where an access lies in relation to the nearest buffer.
    fn outside(&self, address: u32, bytes: u32) -> String {
        let (start, end) = (u64::from(address), u64::from(address) + u64::from(bytes));
        let distance =
            |buffer: &&Buffer| start.saturating_sub(buffer.range().end).max(buffer.range().start.saturating_sub(start));
        let nearest = self
            .memory
            .buffers()
            .around(address)
            .into_iter()
            .min_by_key(distance)
            .filter(|buffer| distance(buffer) < NEAR_BYTES);
        let Some(buffer @ Buffer { name, role, base, size, .. }) = nearest else {
            return match address {
                0..4096 => "outside every buffer, and looks like a null pointer".to_owned(),
                _ if LOCAL_WINDOW.contains(&address) => "in local memory, which cannot hold code".to_owned(),
                _ => "outside every buffer".to_owned(),
            };
        };
        let relation = match distance(&buffer) {
            gap if start < buffer.range().start => format!("{gap} bytes before the start of"),
            0 if start < buffer.range().end && end > buffer.range().end => "across the end of".to_owned(),
            0 => "just past the end of".to_owned(),
            gap => format!("{gap} bytes past the end of"),
        };
        let hint =
            if *role == Role::Arguments && start >= buffer.range().start { "; is an argument missing?" } else { "" };
        format!("{relation} {name} ({size} bytes at {base:#010x}){hint}")
    }
}

/// Returns the kind of the note that a fault of the RTL gets.
pub fn note_kind(fault: RtlFault) -> Kind {
    match fault.kind() {
        FaultKind::Lacks | FaultKind::Hangs => Kind::RtlLacks,
        FaultKind::Differs => Kind::RtlDiffers,
        FaultKind::Doubtful => Kind::Doubtful,
    }
}

fn describe(Access { address, bytes, writes, .. }: Access) -> String {
    format!("a {bytes}-byte {} {address:#010x}", if writes { "store to" } else { "load from" })
}

fn who(&Location { group: [x, y, z], warp, mask, .. }: &Location) -> String {
    format!("group ({x}, {y}, {z}), warp {warp}, {}", lanes(mask))
}

/// Shows a pc with its symbol, as in `0x80000010 <symbol+0x10>`.
pub fn place(program: Option<&Program>, pc: u32) -> String {
    let symbol = program.and_then(|program| program.name_of(pc));
    symbol.map_or_else(|| format!("{pc:#010x}"), |symbol| format!("{pc:#010x} <{symbol}>"))
}

/// Names the lanes of a mask, as in "lane 3" or "lanes 0-7, 12".
pub fn lanes(mask: u32) -> String {
    numbered("lane", lanes_in(mask).map(|lane| lane as u32))
}

/// Lists numbers after their noun, as in "lane 3" or "lanes 0-7, 12".
fn numbered(noun: &str, ascending: impl Iterator<Item = u32>) -> String {
    let numbers: Vec<_> = ascending.collect();
    let runs = numbers.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    format!("{noun}{} {}", if numbers.len() == 1 { "" } else { "s" }, runs.collect::<Vec<_>>().join(", "))
}
