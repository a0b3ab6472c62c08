//! What a run reports. It is also the JSON report, so fields are only ever added.

use serde::{Deserialize, Serialize};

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
    /// Whether the launches went through the timing model.
    pub mode: Mode,
    /// Every key of the machine, as resolved.
    pub machine: serde_json::Map<String, serde_json::Value>,
    /// The launches that started, in order. The last is incomplete if it faulted, hung or was interrupted.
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

/// The shape, the counts and the output of one launch.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LaunchReport {
    /// The launch's place in the job, counted from 1.
    pub number: usize,
    /// The kernel's name.
    pub kernel: String,
    /// The number of work-groups along each axis.
    pub groups: [u32; 3],
    /// The number of work-items in a group along each axis.
    pub local_size: [u32; 3],
    /// The number of lanes in a warp.
    pub lanes: u32,
    /// The number of warps in a work-group.
    pub warps_per_group: u32,
    /// The number of work-groups that ran to their end.
    pub groups_finished: u32,
    /// The number of instructions that all warps executed, prefixes included.
    pub warp_instructions: u64,
    /// The sum, over those instructions, of the lanes that were active.
    pub thread_instructions: u64,
    /// The cycles that the launch took. There are none in functional mode.
    pub cycles: Option<u64>,
    /// Whether the launch does something that the RTL cannot, so that no run of the RTL would confirm its cycles.
    pub cycles_are_estimate: bool,
    /// The time that the host took to run the launch.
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
    /// Whether the type is `f32` only because a tolerance was given without a type.
    pub is_type_assumed: bool,
    /// How many elements were compared with expected values.
    pub compared: u64,
    /// How many elements the result has from `place` on.
    pub elements: u64,
    /// Whether every compared element was as expected.
    pub is_met: bool,
}

/// How much of a log was compared, and how.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct LogReport {
    /// The log's format. There is none if no line is about an instruction.
    pub format: Option<LogFormat>,
    /// The number of lines that were read.
    pub lines: u64,
    /// The number of warp instructions that agree.
    pub instructions: u64,
    /// How many of those had a value that could not be predicted, and was taken from the log.
    pub unpredictable: u64,
    /// How many of those had floats that agree only within the tolerance.
    pub within_tolerance: u64,
    /// The number of warps whose end is not in the log.
    pub unfinished_warps: u64,
}

/// A fault, a wrong result or a note. The fields other than `kind` and `message` are present where they apply.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    /// What sort of thing was found.
    pub kind: Kind,
    /// The address of the instruction.
    #[serde(default, skip_serializing_if = "Option::is_none", with = "hexadecimal")]
    pub pc: Option<u32>,
    /// The pc of the other access of a race, of the other barrier, or of the instruction that a bad value came from.
    #[serde(default, skip_serializing_if = "Option::is_none", with = "hexadecimal")]
    pub other_pc: Option<u32>,
    /// The file and line of `pc`, as `FILE:LINE`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// The whole finding in plain words, on one or more lines.
    pub message: String,
    /// The name of the kernel that was running.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kernel: Option<String>,
    /// The id of the work-group along each axis.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<[u32; 3]>,
    /// The warp's number in its group.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warp: Option<u32>,
    /// The lane at fault, or the first active one if the whole warp is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lane: Option<u32>,
    /// The symbol that `pc` lies in, with the offset.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub symbol: Option<String>,
    /// The instruction at `pc`, in assembly.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instruction: Option<String>,
    /// The address that the instruction accessed.
    #[serde(default, skip_serializing_if = "Option::is_none", with = "hexadecimal")]
    pub address: Option<u32>,
    /// The line at which a log departs from the emulator, counted from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
    /// The emulator's value at that line.
    #[serde(default, skip_serializing_if = "Option::is_none", with = "hexadecimal")]
    pub expected: Option<u32>,
    /// The log's value at that line.
    #[serde(default, skip_serializing_if = "Option::is_none", with = "hexadecimal")]
    pub found: Option<u32>,
    /// The known difference between upstream's models that may explain a log's departure.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub known_difference: Option<String>,
    /// In a report of `exec`, the number of the first launch that met it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub launch: Option<usize>,
    /// How many launches met it. For a finding of the checker, it is how many executed instructions did.
    pub count: u64,
    /// Whether the checker found it, so that the kernel ran on.
    #[serde(skip)]
    pub(crate) is_from_check: bool,
}

/// The sorts of finding and note. The JSON report spells them in kebab case, such as `out-of-bounds`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Kind {
    /// A warp reached a word that is no instruction, or one that it cannot run.
    IllegalInstruction,
    /// An access or the pc went outside the memory that it may use.
    OutOfBounds,
    /// An address is not a multiple of the size of its access.
    Misaligned,
    /// A warp ran `endprg` while lanes waited on its SIMT stack.
    DivergentEnd,
    /// The host could not back what the kernel touched.
    OutOfMemory,
    /// The launch can never end, or it reached the limit on instructions.
    Hang,
    /// The user or the host program stopped the run.
    Interrupted,
    /// Nothing orders two accesses to one place, of which one is a store.
    Race,
    /// A value that was never written reached an address, a branch or global memory.
    Uninitialised,
    /// Not all work-items of a group came to one barrier.
    DivergentBarrier,
    /// A warp's stack or a work-item's private memory is too small.
    StackOverflow,
    /// A store went into the program's code or constants.
    ReadOnly,
    /// One side of a divergent branch changed a scalar register that the other still needed.
    ScalarOverwritten,
    /// The kernel uses more registers or local memory than the launch declares.
    UndeclaredResource,
    /// Nothing orders two stores to one place, but both have the same value.
    SameValueRace,
    /// Memory, or a log, is not what was expected.
    Mismatch,
    /// The RTL cannot run this kernel.
    RtlLacks,
    /// The RTL finishes, but may give another result.
    RtlDiffers,
    /// Upstream's compiler and hardware disagree on what an instruction means.
    Doubtful,
    /// A key of the machine was changed to hold the launch.
    MachineAdapted,
    /// Building a source gave a warning.
    BuildWarning,
    /// `printf` filled its buffer.
    PrintCutShort,
    /// The OpenCL platform could not build a program, or the machine could not take a launch.
    Refused,
}

/// How a job ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Verdict {
    /// Every launch ended, and nothing was found.
    Success,
    /// A result or a log differs, or checking found something.
    Mismatch,
    /// A kernel faulted or hung.
    Fault,
    /// The run was stopped before its end.
    Interrupted,
}

impl Verdict {
    /// Returns the status that the command line exits with.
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
    /// Whether the checker reports this kind as a note, which does not make the run fail.
    pub fn is_quiet(self) -> bool {
        matches!(self, Self::SameValueRace | Self::RtlDiffers)
    }
}

impl Report {
    /// Returns how the launches went, taken together.
    pub fn verdict(&self) -> Verdict {
        let of = |finding: &Finding| match finding.kind {
            Kind::Mismatch => Verdict::Mismatch,
            _ if finding.is_from_check => Verdict::Mismatch,
            Kind::Interrupted => Verdict::Interrupted,
            _ => Verdict::Fault,
        };
        self.findings.iter().map(of).max().unwrap_or(Verdict::Success)
    }

    /// Returns the report as indented JSON, with a line end after it.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a report has only plain data") + "\n"
    }
}

impl Finding {
    /// Makes a finding that has no place in the program.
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
            launch: None,
            count: 1,
            other_pc: None,
            source: None,
            is_from_check: false,
        }
    }
}

/// An optional word, spelled as `0x` and eight digits.
mod hexadecimal {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(value: &Option<u32>, serializer: S) -> Result<S::Ok, S::Error> {
        value.map(|value| format!("{value:#010x}")).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u32>, D::Error> {
        let parse = |text: String| u32::from_str_radix(text.trim_start_matches("0x"), 16).map_err(D::Error::custom);
        Option::deserialize(deserializer)?.map(parse).transpose()
    }
}
