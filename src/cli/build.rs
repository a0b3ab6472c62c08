//! The `build` command, and the flags that every command takes for sources.

use std::ffi::OsString;
use std::path::PathBuf;

use ventus_base::Error;
use ventus_base::output::{self, Content};
use ventus_compiler::toolchain::{self, BuildFlags};
use ventus_device::Options;
use ventus_device::raw::Config;

#[derive(clap::Args)]
pub struct Arguments {
    /// OpenCL C (.cl), LLVM IR for spir (.ll, .bc), or assembly (.s, or .S to run the C preprocessor first)
    #[arg(required = true, value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    /// The ELF file to write [default: the first source's name, ending in .riscv]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    flags: Standalone,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Building sources")]
pub struct Flags {
    /// Define a macro, or in a .s file a symbol
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    defines: Vec<String>,
    /// Look for included files here too
    #[arg(short = 'I', value_name = "FOLDER")]
    include_folders: Vec<PathBuf>,
    /// How hard to optimise OpenCL C and IR: 0 to 3, s or z [default: 2]
    #[arg(short = 'O', value_name = "LEVEL", value_parser = ["0", "1", "2", "3", "s", "z"], hide_possible_values = true, overrides_with = "level")]
    level: Option<String>,
    /// One of OpenCL's options, also as clang spells it: -cl-std=CL2.0, -cl-opt-disable, -cl-fast-relaxed-math, ...
    #[arg(long = "cl", value_name = "OPTION")]
    opencl: Vec<String>,
    /// Let the compiler use instructions that the machine has and its RTL lacks. Only ventus-2026 has any
    #[arg(long)]
    beyond_rtl: bool,
    /// Hide the warnings about OpenCL C
    #[arg(short = 'w')]
    hides_warnings: bool,
    /// -Werror makes clang's warnings errors
    #[arg(short = 'W', value_name = "error", value_parser = ["error"], hide_possible_values = true)]
    warning_options: Vec<String>,
    /// Source lines are always kept, so this changes nothing
    #[arg(short = 'g', hide = true)]
    _keeps_lines: bool,
}

/// For the commands that run nothing, and so have no other machine.
#[derive(clap::Args)]
pub struct Standalone {
    #[command(flatten)]
    flags: Flags,
    /// Build for this machine: use its id CSRs, and keep clear of the faults of its RTL [default: ventus-2025]
    #[arg(long, value_name = "NAME|FILE")]
    machine: Option<String>,
}

/// clang's `-cl-OPTION` would be read as a run of one-letter options.
pub fn as_long_option(argument: OsString) -> OsString {
    let option = argument.to_str().and_then(|text| text.strip_prefix("-cl-").or(text.strip_prefix("--cl-")));
    option.map(|option| format!("--cl={option}").into()).unwrap_or(argument)
}

impl Flags {
    pub fn gives_level(&self) -> bool {
        self.level.is_some() || self.opencl.iter().any(|option| option.ends_with("opt-disable"))
    }

    pub fn get(&self, options: &Options) -> Result<BuildFlags, Error> {
        let mut flags = Config::of(options).build_flags();
        (flags.defines, flags.include_folders) = (self.defines.clone(), self.include_folders.clone());
        flags.beyond_rtl = self.beyond_rtl;
        flags.level = self.level.clone().unwrap_or(flags.level);
        flags
            .add_option_words(self.opencl.iter().map(|option| format!("-cl-{}", option.trim_start_matches("-cl-"))))?;
        flags.add_option_words(self.warning_options.iter().map(|option| format!("-W{option}")))?;
        flags.add_option_words(self.hides_warnings.then_some("-w"))?;
        Ok(flags)
    }
}

impl Standalone {
    pub fn get(&self) -> Result<BuildFlags, Error> {
        self.flags.get(&self.options()?)
    }

    fn options(&self) -> Result<Options, Error> {
        self.machine.iter().try_fold(Options::default(), |options, name| options.machine(name))
    }
}

pub fn build(arguments: &Arguments) -> Result<(), Error> {
    let path = arguments.output.clone().unwrap_or_else(|| arguments.sources[0].with_extension("riscv"));
    if toolchain::is_source(&path) {
        return Err(Error::in_file(path, "the output would replace a source; end its name in .riscv"));
    }
    let mut files = ventus_job::file_plan_of(&arguments.flags.options()?);
    files.write(&path, Content::Program);
    for source in &arguments.sources {
        files.read(source);
    }
    files.check()?;

    let built = toolchain::build(&arguments.sources, &arguments.flags.get()?)?;
    // Only the build shows which files the sources include.
    for input in &built.inputs {
        files.read(input);
    }
    files.check()?;
    for warning in built.warnings.iter().chain(&built.kernel_warnings) {
        super::tell("warning", warning);
    }
    output::write_whole(&path, |file| file.write_all(&built.elf))
}
