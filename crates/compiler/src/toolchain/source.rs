//! Reads the user's sources, whose bytes must reach clang as they are, and finds the files that they name.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8};
use ventus_base::{Error, files};

pub struct Source {
    /// The file's bytes without a byte-order mark. Only UTF-16, which clang refuses, is converted.
    pub bytes: Vec<u8>,
    /// Whether the file itself holds other bytes than these.
    pub is_converted: bool,
}

impl Source {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let bytes = files::read_bytes(path, files::MAX_TEXT_BYTES)?;
        Ok(match Encoding::for_bom(&bytes) {
            None => Self { bytes, is_converted: false },
            Some((encoding, mark)) if encoding == UTF_8 => Self { bytes: bytes[mark..].to_vec(), is_converted: true },
            Some((encoding, _)) => Self { bytes: encoding.decode(&bytes).0.as_bytes().to_vec(), is_converted: true },
        })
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
