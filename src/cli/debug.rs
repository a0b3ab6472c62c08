//! The `debug` command.

use std::io::{self, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::process::ExitCode;

use ventus_base::Error;
use ventus_base::output::{self, Content};
use ventus_gdb::Link;

use super::inputs::{Engine, Inputs};
use super::run::{Json, open_job, status_of};
use super::{summary, tell};

#[derive(clap::Args)]
pub struct Arguments {
    /// Wait for GDB on this port of the loopback interface; 0 takes any that is free
    #[arg(long, default_value_t = 1234)]
    port: u16,
    /// Talk on standard input and output, for GDB's `target remote | ventus-emu debug --stdio ...`
    #[arg(long, conflicts_with_all = ["port", "json"])]
    stdio: bool,
    /// Write the program to this file, for GDB's `file`, when it is built from sources
    #[arg(long, value_name = "FILE")]
    symbols: Option<PathBuf>,
    #[command(flatten)]
    json: Json,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    engine: Engine,
}

pub fn debug(arguments: &Arguments) -> Result<ExitCode, Error> {
    let options = arguments.engine.options()?;
    let job = open_job(&arguments.inputs, &options)?;
    let mut files = arguments.json.file_plan(&job, &options);
    if let Some(path) = &arguments.symbols {
        files.write(path, Content::Program);
    }
    files.check()?;
    if let Some(path) = &arguments.symbols {
        let program =
            job.first_program().ok_or_else(|| Error::new("--symbols needs a program, and a dump has none"))?;
        if ventus_compiler::toolchain::is_source(path) {
            return Err(Error::in_file(path, "the symbols would replace a source; end the name in .riscv"));
        }
        output::write_whole(path, |file| file.write_all(program.file()))?;
    }
    let link = if arguments.stdio { Link::new(io::stdin(), io::stdout()) } else { accept(arguments.port)? };
    let (outcome, unsaved) = ventus_gdb::serve(&job, &options, link, |story| tell("stopped", story))?;
    let (report, text) = (outcome.report(), summary::text(outcome.report(), &job));
    if !arguments.stdio {
        return arguments.json.conclude(report, &text, unsaved);
    }
    unsaved.commit()?;
    // Standard output belongs to GDB, and there is nowhere left to complain if standard error fails.
    let _ = io::stderr().write_all(&summary::printed(report));
    tell("ended", &format!("\n{}", text.trim_end()));
    summary::tell_findings(report);
    Ok(status_of(report))
}

fn accept(port: u16) -> Result<Link, Error> {
    let connect = || {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        tell("waiting for GDB", &format!("target remote {}", listener.local_addr()?));
        let (stream, _) = listener.accept()?;
        stream.set_nodelay(true)?;
        io::Result::Ok(Link::new(stream.try_clone()?, stream))
    };
    connect().map_err(|cause| Error::new(format!("cannot serve on port {port}: {cause}")))
}
