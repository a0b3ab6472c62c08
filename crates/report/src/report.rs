//! What a run reports. It is also the JSON report, so fields are only ever added.

use serde::{Serialize, Serializer};

use crate::mode::{LogFormat, Mode};

pub(crate) const SCHEMA: u32 = 1;

/// The outcome of a job.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The version of this format.
    pub schema: u32,
    /// The version of the emulator.
    pub version: String,
    pub mode: Mode,
    /// Every key of the machine, as resolved.
    pub machine: serde_json::Map<String, serde_json::Value>,
    /// Those that started, in order. The last is incomplete if it faulted, hung or was interrupted.
    pub launches: Vec<LaunchReport>,
    /// How many expectations were met.
    pub expectations_met: usize,
    /// What each expectation covered, in order.
    pub comparisons: Vec<Comparison>,
    /// How much of a log `diff` compared.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log: Option<LogReport>,
    /// What a launch from `testgen` exercises.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coverage: Option<serde_json::Value>,
    /// What went wrong.
    pub findings: Vec<Finding>,
    /// What is worth knowing, but leaves the run a success.
    pub notes: Vec<Finding>,
}

#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct LaunchReport {
    /// Its place in the job, from 1.
    pub number: usize,
    pub kernel: String,
    pub groups: [u32; 3],
    pub local_size: [u32; 3],
    pub lanes: u32,
    pub warps_per_group: u32,
    pub groups_finished: u32,
    /// Every instruction that a warp executed, prefixes included.
    pub warp_instructions: u64,
    /// The same, each times the lanes then active.
    pub thread_instructions: u64,
    /// `None` if it ran functionally.
    pub cycles: Option<u64>,
    /// The launch does something that the RTL cannot, so no RTL run would confirm its cycles.
    pub cycles_are_estimate: bool,
    pub host_seconds: f64,
    /// What `printf` wrote, if the kernel calls it. Bytes that are not UTF-8 have become U+FFFD.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub printed: Option<String>,
    /// Exactly what `printf` wrote.
    #[serde(skip)]
    pub printed_bytes: Vec<u8>,
}

/// How much of a result was compared with its expected values, and as what.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The buffer or address, as the user named it.
    pub place: String,
    /// The type of an element, such as `f32`.
    pub r#type: String,
    /// Nothing gave the type, and a tolerance made it `f32`.
    pub is_type_assumed: bool,
    /// How many elements were compared with expected values.
    pub compared: u64,
    /// How many elements the result has from `place` on.
    pub elements: u64,
    pub is_met: bool,
}

#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct LogReport {
    /// `None` if no line is about an instruction.
    pub format: Option<LogFormat>,
    pub lines: u64,
    /// The warp instructions that agree.
    pub instructions: u64,
    /// Those among them of which some value could not be predicted, and was taken from the log.
    pub unpredictable: u64,
    /// Those whose floats agree only within the tolerance.
    pub within_tolerance: u64,
    /// The warps whose end is not in the log.
    pub unfinished_warps: u64,
}

/// A fault, a wrong result or a note. The fields other than `kind` and `message` are present where they apply.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    pub kind: Kind,
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "hexadecimal")]
    pub pc: Option<u32>,
    /// The other access of a race, the other barrier, or where a bad value came from.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "hexadecimal")]
    pub other_pc: Option<u32>,
    /// The file and line of `pc`, as `FILE:LINE`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// The whole story in plain words, on one or more lines.
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kernel: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<[u32; 3]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warp: Option<u32>,
    /// The lane at fault, or the first active one if the whole warp is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lane: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub symbol: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instruction: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "hexadecimal")]
    pub address: Option<u32>,
    /// The line, from 1, at which a log departs from us.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
    /// Our value there.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "hexadecimal")]
    pub expected: Option<u32>,
    /// The log's value.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "hexadecimal")]
    pub found: Option<u32>,
    /// The known difference between upstream's models that may explain it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub known_difference: Option<String>,
    /// How many launches met it; for what checking finds, how many instructions.
    pub count: u64,
    /// Checking found it, and the kernel ran on.
    #[serde(skip)]
    pub(crate) is_from_check: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Kind {
    IllegalInstruction,
    OutOfBounds,
    Misaligned,
    /// `endprg` while lanes wait on the SIMT stack.
    DivergentEnd,
    /// The host could not back what the kernel touched.
    OutOfMemory,
    Hang,
    Interrupted,
    /// Two accesses to one place, of which one stores, that nothing orders.
    Race,
    /// A value that was never written reached an address, a branch or global memory.
    Uninitialised,
    /// Not all work-items of a group came to one barrier.
    DivergentBarrier,
    StackOverflow,
    /// A store into the program's code or constants.
    ReadOnly,
    /// One side of a divergent branch changed a scalar register that the other still needed.
    ScalarOverwritten,
    /// More registers or local memory than the launch declares.
    UndeclaredResource,
    /// Two stores to one place that nothing orders, but of the same value.
    SameValueRace,
    /// Memory, or a log, is not what was expected.
    Mismatch,
    /// The RTL cannot run this kernel.
    RtlLacks,
    /// The RTL finishes, but may give another result.
    RtlDiffers,
    /// Upstream's compiler and hardware disagree on what this means.
    Doubtful,
    /// A key of the machine was changed to hold the launch.
    MachineAdapted,
    /// From building a source.
    BuildWarning,
    /// `printf` filled its buffer.
    PrintCutShort,
}

/// How a job ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Verdict {
    Success,
    /// A result or a log differs, or checking found something.
    Mismatch,
    /// A kernel faulted or hung.
    Fault,
    Interrupted,
}

impl Verdict {
    /// What the command line exits with.
    pub fn exit_status(self) -> u8 {
        match self {
            Self::Success => 0,
            Self::Mismatch => 1,
            Self::Fault => 3,
            Self::Interrupted => 130,
        }
    }
}

impl Kind {
    /// Whether checking tells it as a note.
    pub fn is_quiet(self) -> bool {
        matches!(self, Self::SameValueRace | Self::RtlDiffers)
    }
}

impl Report {
    /// How the launches went, taken together.
    pub fn verdict(&self) -> Verdict {
        let of = |finding: &Finding| match finding.kind {
            Kind::Mismatch => Verdict::Mismatch,
            _ if finding.is_from_check => Verdict::Mismatch,
            Kind::Interrupted => Verdict::Interrupted,
            _ => Verdict::Fault,
        };
        self.findings.iter().map(of).max().unwrap_or(Verdict::Success)
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report has only plain data") + "\n"
    }
}

impl Finding {
    /// A finding that has no place.
    pub fn new(kind: Kind, message: String) -> Self {
        Self {
            kind,
            pc: None,
            message,
            kernel: None,
            group: None,
            warp: None,
            lane: None,
            symbol: None,
            instruction: None,
            address: None,
            line: None,
            expected: None,
            found: None,
            known_difference: None,
            count: 1,
            other_pc: None,
            source: None,
            is_from_check: false,
        }
    }
}

fn hexadecimal<S: Serializer>(value: &Option<u32>, serializer: S) -> Result<S::Ok, S::Error> {
    value.map(|value| format!("{value:#010x}")).serialize(serializer)
}
