//! The files that a build read, and how to tell later that it would read the same again.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use ventus_base::{Error, files};

use super::scratch::{IN_MEMORY_NAME, Scratch};

/// These declare the language's types and functions. They are part of clang, and not the user's.
const CLANG_HEADERS: [&str; 2] = ["include/opencl-c-base.h", "include/opencl-c.h"];
/// With these, a source depends on the time, or on files that it does not read.
const UNREPEATABLE_WORDS: [&str; 5] = ["__DATE__", "__TIME__", "__TIMESTAMP__", "__has_include", "__has_embed"];

#[derive(Default)]
pub struct Inputs {
    pub files: BTreeSet<PathBuf>,
    /// Where included files were looked for, besides the current folder and those of the files themselves.
    pub folders: BTreeSet<PathBuf>,
    /// Whether the build may have depended on more than these.
    pub is_incomplete: bool,
}

/// The state of the file system that a build depended on.
#[derive(Serialize, Deserialize)]
pub struct Snapshot {
    /// Each file that was read, with the hash of its contents.
    contents: Vec<(PathBuf, String)>,
    /// The places where a new file would be included instead of one that was read.
    absent: Vec<PathBuf>,
}

impl Inputs {
    /// Adds the user's files among those in the rule for `make` that clang's `-MD` wrote, and returns them.
    pub fn add_dependencies(&mut self, rule_file: &Path, scratch: &Scratch) -> Result<Vec<PathBuf>, Error> {
        let mut paths = prerequisites(&files::read_text(rule_file)?);
        paths.retain(|path| !path.starts_with(scratch.path()) && !path.ends_with(IN_MEMORY_NAME));
        paths.retain(|path| !(path.is_absolute() && CLANG_HEADERS.iter().any(|header| path.ends_with(header))));
        self.files.extend(paths.iter().cloned());
        Ok(paths)
    }

    pub fn note_text(&mut self, text: &str) {
        self.is_incomplete |= UNREPEATABLE_WORDS.iter().any(|word| text.contains(word));
    }

    /// There is none if the build cannot be repeated, or if a file has changed since it `started`.
    pub fn snapshot(mut self, started: SystemTime) -> Option<Snapshot> {
        let mut contents = Vec::new();
        for path in std::mem::take(&mut self.files) {
            let bytes = files::read_bytes(&path, files::MAX_TEXT_BYTES).ok()?;
            let modified = fs::metadata(&path).and_then(|metadata| metadata.modified()).ok()?;
            self.is_incomplete |= (started..=SystemTime::now()).contains(&modified);
            self.note_text(&String::from_utf8_lossy(&bytes));
            self.folders.extend(path.parent().map(Path::to_owned));
            contents.push((path, blake3::hash(&bytes).to_string()));
        }
        // The name by which a file was included is not known, but it is some tail of its path.
        self.folders.insert(PathBuf::new());
        let mut candidates = BTreeSet::new();
        for (path, _) in &contents {
            let mut tail = path.components();
            while !tail.as_path().as_os_str().is_empty() {
                candidates.extend(self.folders.iter().map(|folder| folder.join(tail.as_path())));
                tail.next();
            }
        }
        let absent = candidates.into_iter().filter(|path| !path.is_file()).collect();
        (!self.is_incomplete).then_some(Snapshot { contents, absent })
    }
}

impl Snapshot {
    pub fn is_current(&self) -> bool {
        let is_unchanged = |(path, hash): &(PathBuf, String)| {
            files::read_bytes(path, files::MAX_TEXT_BYTES).is_ok_and(|bytes| blake3::hash(&bytes).to_string() == *hash)
        };
        self.contents.iter().all(is_unchanged) && !self.absent.iter().any(|path| path.is_file())
    }
}

/// The words of a rule after its target. clang writes a space as `\ `, a `#` as `\#` and a `$` as `$$`.
fn prerequisites(rule: &str) -> Vec<PathBuf> {
    const ESCAPED_SPACE: &str = "\0";
    let list = rule.split_once(": ").map_or("", |(_, list)| list);
    let list = list.replace("\\\n", " ").replace("\\ ", ESCAPED_SPACE).replace("\\#", "#").replace("$$", "$");
    list.split_ascii_whitespace().map(|word| word.replace(ESCAPED_SPACE, " ").into()).collect()
}
