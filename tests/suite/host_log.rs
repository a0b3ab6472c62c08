//! The log of the program's own work, which `-v` and `RUST_LOG` turn on.

use serde_json::Value;

use crate::support::has_toolchain;
use crate::support::sandbox::{Sandbox, assert_has};

/// What goes to standard error. Standard output must still be the report alone.
fn log_of(arguments: &str, rust_log: &str) -> String {
    let output = Sandbox::new().command(&format!("{arguments} --json -")).env("RUST_LOG", rust_log).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    serde_json::from_slice::<Value>(&output.stdout).unwrap();
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn nothing_is_logged_unless_it_is_asked_for() {
    assert_eq!(log_of("run vecadd.toml", ""), "");
    assert_eq!(log_of("run vecadd.toml", "another_program=trace"), "");
}

#[test]
fn the_flag_shows_builds_loads_and_launches() {
    if has_toolchain() {
        let launch = "vecadd.s --global 64 --arg zero:256 --arg zero:256 --arg zero:256";
        for arguments in [format!("-v run {launch}"), format!("run {launch} --verbose")] {
            let log = log_of(&arguments, "");
            assert_has(
                &log,
                &["build{source=vecadd.s}", "load{program=vecadd.s}", "launch{number=1 kernel=\"vecadd\""],
            );
            assert!(!log.contains("DEBUG"), "{log}");
        }
        assert_has(&log_of(&format!("run {launch} -vv"), ""), &["DEBUG"]);
    }
}

#[test]
fn the_variable_chooses_what_is_logged() {
    let log = log_of("run vecadd.toml", "[launch]=debug");
    assert_has(&log, &["DEBUG launch{number=1"]);
    assert!(!log.contains("load{"), "{log}");
}
