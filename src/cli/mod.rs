//! The command line: arguments in, text out.

mod build;
mod columns;
mod debug;
mod diff;
mod exec;
mod export;
mod inputs;
mod inspect;
mod logging;
mod machine;
mod profile;
mod profile_json;
mod profile_text;
mod progress;
mod run;
mod signals;
mod summary;
mod sweep;
mod testgen;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{Parser, Subcommand};
use ventus_base::Error;

const BAD_INPUT: u8 = 2;

/// A bit-exact, cycle-level emulator of the Ventus RISC-V GPGPU
#[derive(Parser)]
#[command(version, max_term_width = 120, after_help = EXIT_STATUSES)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    verbosity: logging::Verbosity,
}

const EXIT_STATUSES: &str = "Exit status: 0 success, 1 a result or a log differs or --check found a fault, 2 bad usage or input, 3 the kernel faulted or hung, 130 interrupted.";
const EXEC_STATUSES: &str = "Exit status: the program's. Where that is 0: 1 --check found a fault, 2 bad usage or input, 3 a kernel faulted or hung.";

#[derive(Subcommand)]
enum Command {
    /// Execute kernels and print a short report
    #[command(after_help = EXIT_STATUSES)]
    Run(Box<run::Arguments>),
    /// Execute kernels, and explain where the cycles went
    #[command(after_help = EXIT_STATUSES)]
    Profile(Box<profile::Arguments>),
    /// Execute kernels on many shapes of machine
    #[command(after_help = EXIT_STATUSES)]
    Sweep(Box<sweep::Arguments>),
    /// Run an OpenCL program with the emulator as its platform
    #[command(after_help = EXEC_STATUSES)]
    Exec(Box<exec::Arguments>),
    /// Run, and find the first place where a log of upstream's Spike or RTL departs from us
    #[command(after_help = EXIT_STATUSES)]
    Diff(Box<diff::Arguments>),
    /// Execute kernels under a GDB server
    #[command(after_help = EXIT_STATUSES)]
    Debug(Box<debug::Arguments>),
    /// Write a launch as a dump for upstream's RTL harness, with a job file that expects our results
    #[command(after_help = EXIT_STATUSES)]
    Export(Box<export::Arguments>),
    /// Write a random launch for the RTL, with a job file that expects our results
    Testgen(Box<testgen::Arguments>),
    /// Compile, assemble and link sources into a Ventus ELF file
    Build(build::Arguments),
    /// Show a file's kernels, sections, resources and ABI generation
    Inspect(inspect::Arguments),
    /// Print a machine with the meaning of every key
    Machine(machine::Arguments),
}

pub fn main() -> ExitCode {
    let result = execute();
    // An error may be only the effect of a signal, as when Ctrl-C ends the compiler.
    signals::end_if_signalled();
    result.unwrap_or_else(|error| {
        tell("error", &error.to_string());
        ExitCode::from(BAD_INPUT)
    })
}

fn execute() -> Result<ExitCode, Error> {
    let Arguments { command, verbosity } = parse_arguments()?;
    // Under `exec`, signals are the program's.
    if !matches!(command, Command::Exec(_)) {
        signals::watch().map_err(|cause| Error::new(format!("cannot watch for signals: {cause}")))?;
    }
    verbosity.start_logging();
    match command {
        Command::Exec(arguments) => exec::exec(&arguments),
        Command::Run(arguments) => run::run(&arguments),
        Command::Profile(arguments) => profile::profile(&arguments),
        Command::Sweep(arguments) => sweep::sweep(&arguments),
        Command::Diff(arguments) => diff::diff(&arguments),
        Command::Debug(arguments) => debug::debug(&arguments),
        Command::Export(arguments) => export::export(&arguments),
        Command::Testgen(arguments) => testgen::testgen(&arguments),
        Command::Build(arguments) => build::build(&arguments).map(|()| ExitCode::SUCCESS),
        Command::Inspect(arguments) => inspect::inspect(&arguments).map(|()| ExitCode::SUCCESS),
        Command::Machine(arguments) => machine::machine(&arguments).map(|()| ExitCode::SUCCESS),
    }
}

fn parse_arguments() -> Result<Arguments, Error> {
    // The words of a program that `exec` runs must not be respelled. Parsing is slow, so others do it only once.
    if std::env::args_os().any(|word| word == "exec")
        && let Ok(arguments @ Arguments { command: Command::Exec(_), .. }) = Arguments::try_parse()
    {
        return Ok(arguments);
    }
    Arguments::try_parse_from(std::env::args_os().map(build::as_long_option)).map_err(|error| match error.kind() {
        // A bad value is explained in full by its first line.
        ErrorKind::ValueValidation => {
            Error::new(error.to_string().lines().next().unwrap_or_default().trim_start_matches("error: "))
        }
        _ => error.exit(),
    })
}

/// Writes to standard output. A reader that stops early, as `head` does, is no error.
fn print(text: impl AsRef<[u8]>) -> Result<(), Error> {
    print_with(|stdout| stdout.write_all(text.as_ref()))
}

/// Prints what `fill` writes, which may be too much to hold in memory.
fn print_with(fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Error> {
    let mut stdout = io::BufWriter::new(io::stdout().lock());
    match fill(&mut stdout).and_then(|()| stdout.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::new(format!("cannot write to standard output: {cause}")))
        }
        _ => Ok(()),
    }
}

/// Writes a diagnostic, with nowhere left to complain if that fails.
fn tell(label: &str, message: &str) {
    let _ = writeln!(io::stderr(), "{label}: {}", printable(message));
}

/// Names come from files, and must not be able to steer the terminal.
fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n', "\u{fffd}")
}
