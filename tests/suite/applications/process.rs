//! The program's words, streams, signals and status pass through `exec`.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::{column, with_behaviours, with_platform};
use crate::support::sandbox::{Ran, assert_has};

#[test]
fn words_streams_and_status_pass_through() {
    let sandbox = with_platform();
    let mut command = sandbox.command(r#"exec sh -c 'cat; echo "$@" >&2; exit 42' sh -cl-std=CL2.0 --check --help"#);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"no line end").unwrap();
    let ran = Ran::from(child.wait_with_output().unwrap());
    assert_eq!((ran.status, ran.stdout.as_str()), (42, "no line end"));
    assert!(ran.stderr.starts_with("-cl-std=CL2.0 --check --help\n"), "{ran:?}");
}

#[test]
fn a_signal_goes_to_the_program_and_leaves_no_file() {
    let sandbox = with_platform();
    std::fs::create_dir(sandbox.path("temporary")).unwrap();
    for signal in ["TERM", "HUP", "USR1"] {
        let script = format!("trap \"echo caught; exit 5\" {signal}; echo ready; while :; do sleep 0.02; done");
        let mut command = sandbox.command(&format!("exec -- sh -c '{script}'"));
        command.env("TMPDIR", sandbox.path("temporary")).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        let (mut output, mut text) = (BufReader::new(child.stdout.take().unwrap()), String::new());
        output.read_line(&mut text).unwrap();
        assert!(Command::new("sh").arg("-c").arg(format!("kill -{signal} {}", child.id())).status().unwrap().success());
        output.read_to_string(&mut text).unwrap();
        assert_eq!((child.wait().unwrap().code(), text.as_str()), (Some(5), "ready\ncaught\n"));
    }
    assert_eq!(std::fs::read_dir(sandbox.path("temporary")).unwrap().count(), 0);
}

#[test]
fn a_program_may_close_the_journal_and_reuse_its_descriptor() {
    let Some(sandbox) = with_behaviours() else { return };
    let report = sandbox.json_of_exec("", "./client closes_files", 0);
    assert_eq!((column(&report["launches"], "number"), sandbox.text("own.txt")), (json!([1, 2, 3]), String::new()));
    assert_eq!(column(&report["notes"], "count"), json!([3, 3]));
}

#[test]
fn the_report_survives_a_crash() {
    let Some(sandbox) = with_behaviours() else { return };
    let output = sandbox.command("exec --json - -- ./client crashes").output().unwrap();
    assert_eq!(output.status.signal(), Some(libc::SIGSEGV));
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(column(&report["launches"], "kernel"), json!(["add_one"]));
}

#[test]
fn a_launch_that_a_signal_cuts_short_is_named() {
    let Some(sandbox) = with_behaviours() else { return };
    let output = sandbox.command("exec -- ./client hangs").output().unwrap();
    assert_eq!(output.status.signal(), Some(libc::SIGALRM));
    assert_has(&Ran::from(output).stderr, &["launch 1, of spin, was still running"]);
}
