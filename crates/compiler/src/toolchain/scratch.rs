//! The temporary folder of one build.

use std::fs;
use std::path::{Path, PathBuf};

use ventus_base::Error;

pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Result<Self, Error> {
        tempfile::tempdir().map(Self).map_err(|cause| Error::new(format!("cannot make a temporary folder: {cause}")))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<PathBuf, Error> {
        let path = self.path().join(name);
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
