//! The temporary folder of one build.

use std::cell::Cell;
use std::fs;
use std::path::{Path, PathBuf};

use ventus_base::Error;
use ventus_base::temporary::Folder;

/// The preprocessor looks for an included file beside the including one, so no name here may be one that people use.
const NAME_PREFIX: &str = "ventus-emu~";
/// A source that is in no file is read under this name, in the current folder.
pub const IN_MEMORY_NAME: &str = "ventus-emu~source.cl";

pub struct Scratch {
    folder: Folder,
    names_given: Cell<usize>,
}

impl Scratch {
    pub fn new() -> Result<Self, Error> {
        Ok(Self { folder: Folder::new()?, names_given: Cell::new(0) })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// A path at which there is nothing yet.
    pub fn new_path(&self, extension: &str) -> PathBuf {
        let number = self.names_given.replace(self.names_given.get() + 1);
        self.path().join(format!("{NAME_PREFIX}{number}.{extension}"))
    }

    /// Makes a new file, and returns its path.
    pub fn write(&self, extension: &str, contents: impl AsRef<[u8]>) -> Result<PathBuf, Error> {
        let path = self.new_path(extension);
        fs::write(&path, contents).map_err(|cause| Error::in_file(&path, cause))?;
        Ok(path)
    }

    /// Keeps the folder's name out of the debug information.
    pub fn debug_flags(&self) -> [String; 2] {
        ["-fdebug-compilation-dir=.".to_owned(), format!("-fdebug-prefix-map={}=.", self.path().display())]
    }
}

/// A path as a string for the assembler or the preprocessor.
pub fn quoted(path: &Path) -> String {
    format!("\"{}\"", path.to_string_lossy().replace(['"', '\\', '\n', '\r'], "_"))
}
