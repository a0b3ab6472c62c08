//! Runs a tool, once for each step of a build.
//!
//! Loading clang or lld takes longer than most steps do, so processes are started ahead of their steps. Each reads its
//! arguments from two files: first its standard input, which holds it until we close that, and then the real ones.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{ChildStdin, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use ventus_base::Error;
use ventus_base::temporary::Process;

use super::diagnostics::Log;
use super::scratch::Scratch;
use super::tool::Installed;

/// A macro can loop for ever.
const TIME_LIMIT: Duration = Duration::from_secs(60);
const POLL_INTERVAL: Duration = Duration::from_micros(500);
const STANDARD_INPUT: &str = "/dev/stdin";

/// The arguments of one run.
#[derive(Clone, Default)]
pub struct Arguments(Vec<OsString>);

impl Arguments {
    pub fn add(&mut self, argument: impl AsRef<OsStr>) -> &mut Self {
        self.0.push(argument.as_ref().to_owned());
        self
    }

    pub fn add_all(&mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> &mut Self {
        self.0.extend(arguments.into_iter().map(|argument| argument.as_ref().to_owned()));
        self
    }

    /// The contents of a response file, quoted as LLVM reads one.
    fn in_file(&self) -> Vec<u8> {
        let mut contents = Vec::new();
        for argument in &self.0 {
            contents.push(b'"');
            for &byte in argument.as_encoded_bytes() {
                if matches!(byte, b'"' | b'\\') {
                    contents.push(b'\\');
                }
                contents.push(byte);
            }
            contents.extend(b"\"\n");
        }
        contents
    }
}

/// The path, spelled so that a tool takes it neither for an option nor for a response file.
pub fn as_operand(path: &Path) -> PathBuf {
    match path.as_os_str().as_encoded_bytes().first() {
        Some(b'-' | b'@') => Path::new(".").join(path),
        _ => path.to_owned(),
    }
}

pub struct Runner<'a> {
    tool: &'a Installed,
    pub scratch: &'a Scratch,
    waiting: VecDeque<Started>,
    has_known_version: bool,
    /// Scratch files, each with the name that diagnostics give in its place.
    aliases: Vec<(String, String)>,
    /// Those of every run that succeeded.
    pub warnings: Vec<String>,
}

struct Started {
    process: Process,
    gate: Option<ChildStdin>,
    arguments_file: PathBuf,
    log_file: PathBuf,
}

impl<'a> Runner<'a> {
    pub fn new(tool: &'a Installed, scratch: &'a Scratch) -> Self {
        let (waiting, aliases, warnings) = Default::default();
        Self { tool, scratch, waiting, has_known_version: false, aliases, warnings }
    }

    pub fn alias(&mut self, copy: &Path, original: &Path) {
        self.aliases.push((copy.display().to_string(), original.display().to_string()));
    }

    /// Has processes waiting for the next `runs` runs.
    pub fn start_ahead(&mut self, runs: usize) -> Result<(), Error> {
        while self.waiting.len() < runs && Path::new(STANDARD_INPUT).exists() {
            let started = self.start(self.scratch.new_path("arguments"), true);
            self.waiting.push_back(started.map_err(|cause| self.tool.cannot_run(cause))?);
        }
        Ok(())
    }

    fn start(&self, arguments_file: PathBuf, waits: bool) -> io::Result<Started> {
        let log_file = self.scratch.new_path("log");
        let log = fs::File::create(&log_file)?;
        let mut command = Command::new(&self.tool.path);
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).env("TMPDIR", self.scratch.path());
        // What clang's configuration files hold is meant for the host, and the cache would not see it change.
        command.env("CLANG_NO_DEFAULT_CONFIG", "1");
        if waits {
            command.stdin(Stdio::piped()).arg(format!("@{STANDARD_INPUT}"));
        }
        let mut response_file = OsString::from("@");
        response_file.push(&arguments_file);
        let (process, gate) = Process::spawn(command.arg(response_file))?;
        Ok(Started { process, gate, arguments_file, log_file })
    }

    /// `source` is blamed for whatever names no place of its own.
    pub fn run(&mut self, mut arguments: Arguments, source: &Path) -> Result<(), Error> {
        if !self.has_known_version {
            arguments.add("-v");
        }
        let Some((status, mut printed)) = self.finish(&arguments).map_err(|cause| self.tool.cannot_run(cause))? else {
            let seconds = TIME_LIMIT.as_secs();
            return Err(Error::in_file(source, format!("building took over the limit of {seconds} seconds")));
        };
        if !self.has_known_version {
            self.has_known_version = self.tool.check_version(&printed)?;
        }
        for (copy, original) in &self.aliases {
            printed = printed.replace(copy, original);
        }
        let log = Log { printed: &printed, source, scratch: &self.scratch.path().to_string_lossy() };
        if !status.success() {
            let errors = log.errors();
            return Err(if errors.is_empty() {
                Error::in_file(source, format!("{} failed with {status}", self.tool.path.display()))
            } else {
                super::in_sources(Error::new(errors.join("\n")))
            });
        }
        if !self.has_known_version {
            return Err(self.tool.refusal("does not say which version it is"));
        }
        self.warnings.extend(log.warnings());
        Ok(())
    }

    /// Returns how the tool ended and what it printed, unless it took too long.
    fn finish(&mut self, arguments: &Arguments) -> io::Result<Option<(ExitStatus, String)>> {
        let waiting = self.waiting.pop_front();
        let file = waiting.as_ref().map_or_else(|| self.scratch.new_path("arguments"), |it| it.arguments_file.clone());
        fs::write(&file, arguments.in_file())?;
        let Started { process, gate, log_file, .. } = waiting.map_or_else(|| self.start(file, false), Ok)?;
        drop(gate);

        let deadline = Instant::now() + TIME_LIMIT;
        while Instant::now() < deadline {
            if let Some(status) = process.try_wait()? {
                return Ok(Some((status, String::from_utf8_lossy(&fs::read(log_file)?).into_owned())));
            }
            thread::sleep(POLL_INTERVAL);
        }
        Ok(None)
    }
}
