//! OpenCL programs on our platform, through the system's own loader. The programs are in `tests/clients`.

mod api;
mod exec;
mod process;
mod studies;

use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use crate::support::sandbox::{BINARY, Sandbox};
use crate::support::{has_compiler, is_installed, project_file};

/// A sandbox for `exec`. Cargo builds no C library for a test, so it is asked to, with the features that tests have.
pub fn with_platform() -> Sandbox {
    static BUILT: LazyLock<()> = LazyLock::new(|| {
        let folder = Path::new(BINARY).parent().unwrap();
        let profile = folder.file_name().filter(|&name| name != "debug").unwrap_or("dev".as_ref());
        let mut cargo = Command::new(env!("CARGO"));
        cargo.current_dir(project_file("")).args(["build", "--lib", "--test", "suite", "--profile"]).arg(profile);
        let output = cargo.arg("--target-dir").arg(folder.parent().unwrap()).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    });
    LazyLock::force(&BUILT);
    Sandbox::new()
}

/// A sandbox in which `./client` has been built from this source, if the tools for that are there.
fn with_client(source: &str) -> Option<Sandbox> {
    static HAS_LOADER: LazyLock<bool> = LazyLock::new(|| build(&Sandbox::new(), "examples/series.c"));
    if !(has_compiler() && is_installed(*HAS_LOADER, "a C compiler, and OpenCL's headers and loader")) {
        return None;
    }
    let sandbox = with_platform();
    assert!(build(&sandbox, source), "{source} does not build");
    Some(sandbox)
}

fn build(sandbox: &Sandbox, source: &str) -> bool {
    let mut compiler = Command::new("cc");
    compiler.args(["-Wall", "-Wextra", "-Werror", "-pthread", "-o"]).arg(sandbox.path("client"));
    compiler.arg(project_file(source)).arg("-lOpenCL").status().is_ok_and(|status| status.success())
}

fn with_behaviours() -> Option<Sandbox> {
    with_client("tests/clients/behaviours.c")
}

impl Sandbox {
    /// The JSON report of an `exec` that must end with `status`.
    #[track_caller]
    fn json_of_exec(&self, options: &str, program: &str, status: i32) -> serde_json::Value {
        let ran = self.run(&format!("exec {options} --json - -- {program}"));
        assert_eq!(ran.status, status, "{options}: {ran:?}");
        serde_json::from_str(&ran.stdout).unwrap()
    }
}

/// One field of each item of a list in a report.
fn column(list: &serde_json::Value, field: &str) -> serde_json::Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}
