//! Runs the real binary in a temporary folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;

use super::kernel::Kernel;
use super::{project_file, words};

pub const BINARY: &str = env!("CARGO_BIN_EXE_ventus-emu");

pub struct Sandbox(tempfile::TempDir);

#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    /// It starts with a copy of `examples/` at its top.
    pub fn new() -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        for entry in fs::read_dir(project_file("examples")).unwrap().flatten().filter(|entry| entry.path().is_file()) {
            fs::copy(entry.path(), sandbox.0.path().join(entry.file_name())).unwrap();
        }
        sandbox
    }

    /// It also has the files of `tests/data/npy`, which NumPy saved.
    pub fn with_npy_files() -> Self {
        let sandbox = Self::new();
        for entry in fs::read_dir(project_file("tests/data/npy")).unwrap().flatten() {
            fs::copy(entry.path(), sandbox.0.path().join(entry.file_name())).unwrap();
        }
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
        self
    }

    /// Copies a folder, with all that is below it, to `name` in the sandbox.
    pub fn copy_folder(&self, folder: &Path, name: impl AsRef<Path>) {
        let copy = self.0.path().join(name);
        fs::create_dir_all(&copy).unwrap();
        for entry in fs::read_dir(folder).unwrap() {
            let entry = entry.unwrap();
            if entry.path().is_dir() {
                self.copy_folder(&entry.path(), copy.join(entry.file_name()));
            } else {
                fs::copy(entry.path(), copy.join(entry.file_name())).unwrap();
            }
        }
    }

    pub fn write_dump(&self, stem: &str, kernel: &Kernel) -> &Self {
        let [metadata, data] = kernel.dump();
        self.write(&format!("{stem}.metadata"), metadata).write(&format!("{stem}.data"), data)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    pub fn words(&self, name: &str) -> Vec<u32> {
        words(&self.read(name))
    }

    /// `arguments` are split as a shell would.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(BINARY);
        command.current_dir(self.0.path()).args(shlex::split(arguments).unwrap());
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    #[track_caller]
    pub fn succeeds(&self, arguments: &str) -> Ran {
        let ran = self.run(arguments);
        assert_eq!(ran.status, 0, "{arguments}: {ran:?}");
        ran
    }

    /// Status 2, and one line that has all of `fragments`.
    #[track_caller]
    pub fn refuses(&self, arguments: &str, fragments: &[&str]) {
        let ran = self.run(arguments);
        assert_eq!((ran.status, ran.stderr.lines().count(), ran.stdout.as_str()), (2, 1, ""), "{arguments}: {ran:?}");
        assert_has(&ran.stderr, fragments);
    }

    /// The JSON report of a `run` that must end with `status`.
    #[track_caller]
    pub fn report(&self, arguments: &str, status: i32) -> Value {
        self.json(&format!("run {arguments}"), status)
    }

    /// The same for any command.
    #[track_caller]
    pub fn json(&self, arguments: &str, status: i32) -> Value {
        let ran = self.run(&format!("{arguments} --json -"));
        assert_eq!(ran.status, status, "{arguments}: {ran:?}");
        serde_json::from_str(&ran.stdout).unwrap()
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: output.status.code().unwrap_or(-1), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

#[track_caller]
pub fn assert_has(text: &str, fragments: &[&str]) {
    fragments.iter().for_each(|fragment| assert!(text.contains(fragment), "`{fragment}` is not in:\n{text}"));
}
