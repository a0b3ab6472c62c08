//! The inputs and options of a command that runs kernels, turned into a job.

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use ventus_base::{Error, files};
use ventus_compiler::toolchain;
use ventus_device::Options;
use ventus_job::{Job, Overrides, Tolerance};
use ventus_program::{Extents, Generation, Grid, Program, parse_size};
use ventus_report::{LogFormat, Mode};

use super::{build, tell};

/// The functional engine starts no more threads than this.
const MAX_THREADS: i64 = 256;

#[derive(clap::Args)]
pub struct Inputs {
    /// An ELF file, sources (.cl, .ll, .bc, .s), a chain of .metadata dumps, or a .toml job file
    #[arg(required = true, value_name = "INPUT")]
    paths: Vec<PathBuf>,
    /// Load this program before the dumps, for its constants and symbols
    #[arg(long, value_name = "FILE")]
    elf: Option<PathBuf>,
    /// Launch programs by this ABI generation, G1 to G4 [default: the one that each file shows]
    #[arg(long, value_name = "GENERATION")]
    abi: Option<Generation>,
    #[command(flatten)]
    call: Invocation,
    #[command(flatten)]
    results: Results,
    #[command(flatten)]
    flags: build::Flags,
}

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Launching an ELF file or a source")]
struct Invocation {
    /// The kernel to run, if there are several
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// The work-items in each dimension
    #[arg(long, value_name = "X[,Y[,Z]]", allow_hyphen_values = true)]
    global: Option<Extents>,
    /// The work-items in a group [default: the largest divisor that fits]
    #[arg(long, value_name = "X[,Y[,Z]]", allow_hyphen_values = true)]
    local: Option<Extents>,
    /// The first global id
    #[arg(long, value_name = "X[,Y[,Z]]", allow_hyphen_values = true)]
    offset: Option<Extents>,
    /// Once for each parameter: i32:-5, f32:1,2,3,4, in:FILE, out:FILE:TYPE:COUNT, inout:FILE:FILE, zero:BYTES,
    /// local:BYTES, bytes:FILE or null. A buffer file is .npy, .bin or .hex
    #[arg(long = "arg", value_name = "ARGUMENT")]
    arguments: Vec<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Results")]
struct Results {
    /// At the end, memory must equal this buffer file. PLACE is an address, argN (from 0), or a parameter's or buffer's name
    #[arg(long, value_name = "PLACE=FILE")]
    expect: Vec<String>,
    /// As --expect, for a file that covers only the start of a buffer
    #[arg(long, value_name = "PLACE=FILE")]
    expect_start: Vec<String>,
    /// How many floats away from those of --expect a result may be
    #[arg(long, value_name = "N", default_value_t = 0)]
    ulps: u64,
    /// At the end, write this memory to a buffer file
    #[arg(long, value_name = "ADDRESS:BYTES=FILE")]
    dump: Vec<String>,
}

#[derive(clap::Args)]
pub struct Engine {
    #[command(flatten)]
    pub device: DeviceOptions,
    #[command(flatten)]
    pub log: Log,
}

#[derive(clap::Args)]
#[command(next_help_heading = "The machine")]
pub struct DeviceOptions {
    /// With or without the timing model
    #[arg(long, default_value = "timed", ignore_case = true, value_parser = mode_parser())]
    mode: Mode,
    /// Time only these launches, and run the rest functionally: numbers from 1, ranges and kernels, as in 3,10-12,gemm
    #[arg(long, value_name = "LIST")]
    pub timed: Option<String>,
    /// A preset (ventus-2025, ventus-2026) or a machine file [default: a job file's own; else ventus-2025, or
    /// ventus-2026 for code that needs it, adapted to hold the launch]
    #[arg(long, value_name = "NAME|FILE")]
    pub machine: Option<String>,
    /// Change one key of the machine, such as sms, warps_per_sm or lanes
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
    /// Stop a launch as hung after N warp instructions; 0 lifts the limit [default: 10^9 timed, 10^10 functional]
    #[arg(long, value_name = "N")]
    max_instructions: Option<u64>,
    /// Look for overruns, races, undefined values and divergent barriers
    #[arg(long)]
    check: bool,
    /// Run groups, and in functional mode warps, in another order
    #[arg(long, value_name = "SEED")]
    shuffle: Option<u64>,
    /// The most host threads to use, up to 256. It never changes a result [default: one for each host core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=MAX_THREADS))]
    threads: Option<u32>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Logging")]
pub struct Log {
    /// Write every instruction to this file, compressed if its name ends in .gz
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
    /// Whose format the log has
    #[arg(long, default_value = "spike", ignore_case = true, requires = "log", value_parser = ["spike", "rtl"])]
    log_format: String,
}

impl Log {
    pub fn is_wanted(&self) -> bool {
        self.log.is_some()
    }

    pub fn apply(&self, options: Options) -> Options {
        let Some(path) = &self.log else { return options };
        let format = if self.log_format.eq_ignore_ascii_case("rtl") { LogFormat::Rtl } else { LogFormat::Spike };
        options.log(path, format)
    }
}

fn mode_parser() -> impl TypedValueParser<Value = Mode> {
    let parse = |name: String| if name.eq_ignore_ascii_case("timed") { Mode::Timed } else { Mode::Functional };
    PossibleValuesParser::new(["timed", "functional"]).map(parse)
}

impl Engine {
    pub fn options(&self) -> Result<Options, Error> {
        Ok(self.log.apply(self.device.options_with(&self.device.set)?))
    }
}

impl DeviceOptions {
    /// With these settings in place of those of `--set`.
    pub fn options_with(&self, settings: &[String]) -> Result<Options, Error> {
        let mut options = Options::default().mode(self.mode).check(self.check);
        if let Some(seed) = self.shuffle {
            options = options.shuffle(seed);
        }
        if let Some(limit) = self.max_instructions {
            options = options.max_instructions(limit);
        }
        options = options.threads(self.threads.unwrap_or(0) as usize);
        if let Some(launches) = &self.timed {
            if self.mode == Mode::Functional {
                return Err(Error::new("--timed runs the other launches functionally; leave out --mode functional"));
            }
            options = options.timed(launches).map_err(|error| error.within("--timed"))?;
        }
        if let Some(name) = &self.machine {
            options = options.machine(name)?;
        }
        for setting in settings {
            let (key, value) = key_and_value(setting)?;
            options = options.set(key, value)?;
        }
        Ok(options)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum InputKind {
    Dump,
    Job,
    Source,
    Elf,
}

impl InputKind {
    pub fn of(path: &Path) -> Result<Self, Error> {
        match files::extension(path).as_str() {
            "metadata" => Ok(Self::Dump),
            "toml" => Ok(Self::Job),
            "data" => Err(Error::in_file(path, "name the dump by its .metadata file")),
            _ if toolchain::is_source(path) => Ok(Self::Source),
            _ => Ok(Self::Elf),
        }
    }
}

impl Inputs {
    pub fn paths(&self) -> &[PathBuf] {
        &self.paths
    }

    pub fn ulps(&self) -> u64 {
        self.results.ulps
    }

    /// Sources are built for the machine of `options`.
    pub fn job(&self, options: &Options) -> Result<Job, Error> {
        self.job_of(&self.paths, options)
    }

    /// The job of only these inputs, for a sweep that runs each alone.
    pub fn job_of(&self, paths: &[PathBuf], options: &Options) -> Result<Job, Error> {
        let mut job = self.launches(paths, options)?;
        let Results { expect, expect_start, ulps, dump } = &self.results;
        let tolerance = Tolerance { ulps: *ulps, ..Tolerance::default() };
        for (option, texts, is_partial) in [("--expect", expect, false), ("--expect-start", expect_start, true)] {
            for text in texts {
                split(text, '=', "PLACE=FILE")
                    .and_then(|(place, file)| job.expect_file(place, Path::new(file), tolerance, is_partial))
                    .map_err(|error| error.within(format_args!("{option} {text}")))?;
            }
        }
        for text in dump {
            let mut add = || {
                let (range, file) = split(text, '=', "ADDRESS:BYTES=FILE")?;
                let (place, size) = split(range, ':', "ADDRESS:BYTES=FILE")?;
                job.save(place, parse_size(size)?, file.into())
            };
            add().map_err(|error| error.within(format_args!("--dump {text}")))?;
        }
        Ok(job)
    }

    fn launches(&self, paths: &[PathBuf], options: &Options) -> Result<Job, Error> {
        let flags = self.flags.get(options)?;
        let (first, call) = (&paths[0], &self.call);
        let kind = InputKind::of(first)?;
        for other in &paths[1..] {
            if InputKind::of(other)? != kind || matches!(kind, InputKind::Job | InputKind::Elf) {
                return Err(Error::in_file(
                    other,
                    "several inputs must be all dumps or all sources; a job file can chain kernels",
                ));
            }
        }
        match kind {
            _ if self.elf.is_some() && kind != InputKind::Dump => {
                Err(Error::new("--elf goes only with .metadata dumps"))
            }
            InputKind::Dump | InputKind::Job if *call != Invocation::default() => Err(Error::in_file(
                first,
                "describes its own launch, so it takes no --kernel, --global, --local, --offset or --arg",
            )),
            InputKind::Dump if self.abi.is_some() => {
                Err(Error::in_file(first, "holds a launch that is already laid out, so it takes no --abi"))
            }
            InputKind::Dump => Job::from_dumps(paths, self.elf.as_deref()),
            InputKind::Job => {
                let is_level_given = self.flags.gives_level();
                Job::open_with(
                    first,
                    &Overrides { flags, is_level_given, generation: self.abi, options: options.clone() },
                )
            }
            InputKind::Source | InputKind::Elf => {
                if let Some(number) = call.global.as_ref().and_then(Extents::as_grouped_power_of_two) {
                    tell(
                        "warning",
                        &format!("commas in --global separate dimensions; for one dimension, write {number}"),
                    );
                }
                let grid = call
                    .global
                    .as_ref()
                    .map(|global| Grid::new(global, call.local.as_ref(), call.offset.as_ref()))
                    .transpose()?;
                let program = Program::open(paths, &flags)?.with_generation(self.abi);
                program.check_generation()?;
                let grid =
                    grid.ok_or_else(|| Error::in_file(first, "needs --global, the number of work-items to launch"))?;
                Job::from_program(program, call.kernel.as_deref(), grid, &call.arguments)
            }
        }
    }
}

pub fn key_and_value(setting: &str) -> Result<(&str, &str), Error> {
    split(setting, '=', "KEY=VALUE").map_err(|error| error.within(format_args!("--set {setting}")))
}

fn split<'a>(text: &'a str, separator: char, form: &str) -> Result<(&'a str, &'a str), Error> {
    text.split_once(separator).ok_or_else(|| Error::new(format!("expected {form}")))
}
