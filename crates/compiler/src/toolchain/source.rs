//! Reads the user's sources, whose bytes must reach clang as they are, and finds the files that they name.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8};
use ventus_base::{Error, files};

pub struct Source {
    /// For a source that is only in memory, this is the name that diagnostics give it.
    pub path: PathBuf,
    /// These lack any byte-order mark. Only UTF-16, which clang refuses, is converted.
    pub bytes: Vec<u8>,
    pub origin: Origin,
    /// The name and the contents of each file that it may include, and that is only in memory.
    pub headers: Vec<(PathBuf, Vec<u8>)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    File,
    /// The file itself holds other bytes.
    ConvertedFile,
    /// It is OpenCL C that a host program gave.
    Memory,
    /// It is the IR that clang has read from such a text.
    Object,
}

impl Source {
    pub fn read(path: &Path) -> Result<Self, Error> {
        Ok(Self::of(path, files::read_bytes(path, files::MAX_TEXT_BYTES)?))
    }

    pub fn in_memory(name: &Path, text: &[u8]) -> Self {
        Self { origin: Origin::Memory, ..Self::of(name, text.to_vec()) }
    }

    fn of(path: &Path, bytes: Vec<u8>) -> Self {
        let (bytes, origin) = match Encoding::for_bom(&bytes) {
            None => (bytes, Origin::File),
            Some((encoding, mark)) if encoding == UTF_8 => (bytes[mark..].to_vec(), Origin::ConvertedFile),
            Some((encoding, _)) => (encoding.decode(&bytes).0.as_bytes().to_vec(), Origin::ConvertedFile),
        };
        Self { path: path.to_owned(), bytes, origin, headers: Vec::new() }
    }

    /// The ending that says which language it is in.
    pub fn kind(&self) -> String {
        if self.origin == Origin::Memory { "cl".to_owned() } else { files::extension(&self.path) }
    }

    /// The folders in which its includes are looked for: its own, and then the others.
    pub fn folders<'a>(&'a self, others: &'a [PathBuf]) -> Vec<&'a Path> {
        let own = if self.origin == Origin::Memory { Path::new(".") } else { files::folder_of(&self.path) };
        std::iter::once(own).chain(others.iter().map(PathBuf::as_path)).collect()
    }

    /// The text for us to search. It is never given to a tool.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into_owned()
    }
}

/// What follows `directive` on each line that starts with it.
pub fn operands_of<'a>(text: &'a str, directive: &'a str) -> impl Iterator<Item = &'a str> {
    text.lines().filter_map(move |line| Some(line.trim_start().strip_prefix(directive)?.trim_start()))
}

/// The name that an operand such as `"a.h"` or `<a.h>` spells out.
pub fn file_name_in(operand: &str) -> Option<&str> {
    Some(operand.strip_prefix(['"', '<'])?.split_once(['"', '>'])?.0)
}

pub fn locate(name: &str, folders: &[&Path]) -> Option<PathBuf> {
    folders.iter().map(|folder| folder.join(name)).find(|path| path.is_file())
}

/// The text of the source and of what it seems to include. Conditions and macros are not followed, so this is a guess.
pub fn with_includes(source: &Source, folders: &[&Path]) -> Vec<String> {
    let (mut texts, mut seen) = (Vec::new(), HashSet::new());
    let mut pending = vec![(source.text(), PathBuf::new())];
    while let Some((text, own_folder)) = pending.pop() {
        let folders = [&[own_folder.as_path()], folders].concat();
        let names = operands_of(&text, ".include").chain(operands_of(&text, "#include")).filter_map(file_name_in);
        for path in names.filter_map(|name| locate(name, &folders)?.canonicalize().ok()) {
            // A file that cannot be read is clang's to report.
            if seen.insert(path.clone())
                && let Ok(included) = Source::read(&path)
            {
                pending.push((included.text(), files::folder_of(&path).to_owned()));
            }
        }
        texts.push(text);
    }
    texts
}
