//! Finding and running LLVM's tools, and boiling their diagnostics down to a line each.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use ventus_base::Error;

/// A macro can loop for ever.
const TIME_LIMIT: Duration = Duration::from_secs(60);
const MAX_DIAGNOSTICS: usize = 10;
/// The first LLVM with the ratified vector extension.
const OLDEST_VERSION: u32 = 14;

pub const ASSEMBLER: Tool = Tool { name: "clang", package: "clang", variable: "VENTUS_EMU_CLANG" };
/// The compiler reads this version's IR.
pub const COMPILER: Tool =
    Tool { name: "clang-19", package: "clang-19 lld-19 libclc-19", variable: "VENTUS_EMU_CLANG" };
pub const LINKER: Tool = Tool { name: "ld.lld", package: "lld", variable: "VENTUS_EMU_LLD" };

pub struct Tool {
    name: &'static str,
    package: &'static str,
    variable: &'static str,
}

pub struct Installed {
    path: PathBuf,
    /// Scratch files, and the sources that diagnostics name in their place.
    aliases: Vec<[String; 2]>,
}

impl Tool {
    /// The one that the environment names, else the newest `NAME-VERSION` on the path, else `NAME`.
    pub fn find(&self) -> Result<Installed, Error> {
        let Self { name, package, variable } = self;
        let path = env::var_os("PATH").unwrap_or_default();
        let entries = env::split_paths(&path).filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten();
        let versions = entries.filter_map(|entry| {
            let version = match entry.file_name().to_str()?.strip_prefix(name)? {
                "" => 0,
                suffix => suffix.strip_prefix('-')?.parse().ok().filter(|&version| version >= OLDEST_VERSION)?,
            };
            Some((std::cmp::Reverse(version), entry.path())).filter(|(_, path)| path.is_file())
        });
        let found = env::var_os(variable).map(PathBuf::from).or_else(|| Some(versions.min_by_key(|entry| entry.0)?.1));
        found.map(|path| Installed { path, aliases: Vec::new() }).ok_or_else(|| {
            Error::new(format!(
                "building needs {name}, which is not on the PATH; on Debian or Ubuntu: sudo apt install {package}"
            ))
        })
    }
}

impl Installed {
    pub fn command(&self) -> Command {
        Command::new(&self.path)
    }

    pub fn alias(&mut self, copy: PathBuf, source: &Path) {
        self.aliases.push([&copy, source].map(|path| path.display().to_string()));
    }

    /// Returns the warnings. `source` is blamed for whatever names no place of its own.
    pub fn run(&self, mut command: Command, source: &Path, scratch: &Path) -> Result<Vec<String>, Error> {
        let failed = |cause| Error::in_file(&self.path, format!("cannot be run: {cause}"));
        let log = scratch.join("log");
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(fs::File::create(&log).map_err(failed)?);
        let (mut child, started) = (command.spawn().map_err(failed)?, Instant::now());
        let status = loop {
            match child.try_wait().map_err(failed)? {
                Some(status) => break status,
                None if started.elapsed() < TIME_LIMIT => thread::sleep(Duration::from_millis(1)),
                None => {
                    child.kill().and_then(|()| child.wait()).map_err(failed)?;
                    return Err(Error::in_file(
                        source,
                        format!("building took over the limit of {} seconds", TIME_LIMIT.as_secs()),
                    ));
                }
            }
        };
        let log = String::from_utf8_lossy(&fs::read(&log).map_err(failed)?).into_owned();
        let log = self.aliases.iter().fold(log, |log, [copy, source]| log.replace(copy, source));
        let of_kind = |marker| diagnostics(&log, marker, source, &scratch.to_string_lossy());
        match of_kind("error: ") {
            _ if status.success() => Ok(of_kind("warning: ")),
            errors if errors.is_empty() => {
                Err(Error::in_file(source, format!("{} failed with {status}", self.path.display())))
            }
            errors => Err(Error::new(errors.join("\n"))),
        }
    }
}

/// An error inside a macro is placed where the user's file called it.
fn diagnostics(log: &str, marker: &str, source: &Path, scratch: &str) -> Vec<String> {
    let has_line = |place: &str| place.rsplit_once(':').is_some_and(|(_, line)| line.parse::<u32>().is_ok());
    let is_users = |place: &&str| !place.starts_with('<') && !place.starts_with(scratch) && has_line(place);
    let starts_another = |line: &&str| line.contains("error: ") || line.contains("warning: ");
    let lines: Vec<_> = log.lines().collect();
    let mut found = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        let Some((place, message)) = line.split_once(marker) else { continue };
        let notes = lines[index + 1..].iter().copied().take_while(|line| !starts_another(line));
        let callers = notes.filter_map(|line| {
            let referrer = || line.strip_prefix(">>> referenced by ")?.split(" (").next();
            line.strip_suffix(": note: while in macro instantiation").or_else(referrer)
        });
        let place = std::iter::once(place.trim_end_matches("fatal ").trim_end_matches([':', ' ']))
            .chain(callers)
            .find(is_users);
        let text =
            format!("{}: {}", place.map_or_else(|| source.to_string_lossy(), Into::into), message.replace(scratch, ""));
        if !found.contains(&text) {
            found.push(text);
        }
        if found.len() == MAX_DIAGNOSTICS {
            break;
        }
    }
    found
}
