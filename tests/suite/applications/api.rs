//! The platform's calls. The clients hold the results against the specification themselves.

use std::path::Path;
use std::process::Command;

use super::{with_behaviours, with_client, with_platform};
use crate::support::sandbox::{BINARY, Ran, assert_has};
use crate::support::{MODES, has_tool};

fn passes(client: &str, cases: &[&str]) {
    let Some(sandbox) = with_client(&format!("tests/clients/{client}.c")) else { return };
    for case in cases {
        for mode in MODES {
            sandbox.succeeds(&format!("exec --mode {mode} -- ./client {case}"));
        }
    }
}

#[test]
fn objects_answer_and_live_as_specified() {
    passes("objects", &["queries", "lacking_features", "wrong_handles", "lifetimes"]);
}

#[test]
fn buffers_move_their_bytes_as_specified() {
    passes("buffers", &["creation", "copies_and_fills", "rectangles", "maps", "host_pointers"]);
}

#[test]
fn events_order_commands_from_any_thread() {
    passes("events", &["user_events", "callbacks", "threads", "profiling"]);
}

#[test]
fn programs_build_link_and_launch_as_specified() {
    passes("programs", &["failed_builds", "binaries", "linking", "arguments", "ranges"]);
}

#[test]
fn the_limits_are_the_machines_and_can_be_reached() {
    let Some(sandbox) = with_client("tests/clients/objects.c") else { return };
    let machine = "--machine ventus-2025 --set sms=3 --set warps_per_sm=4 --set lanes=16";
    let ran = sandbox.succeeds(&format!("exec {machine} -- ./client limits"));
    assert_has(&ran.stderr, &["a work-group of 65 work-items is over the machine's limit of 64", "warps_per_sm=5"]);
}

#[test]
fn an_event_lasts_its_cycles_over_the_clock() {
    let Some(sandbox) = with_client("tests/clients/events.c") else { return };
    let ran = sandbox.succeeds("exec --set clock_mhz=250 --json report.json -- ./client profiling");
    let report: serde_json::Value = serde_json::from_slice(&sandbox.read("report.json")).unwrap();
    let [first, second] = [0, 1].map(|index| report["launches"][index]["cycles"].as_u64().unwrap());
    assert_eq!(ran.stdout, format!("{}\n{}\n", 4 * first, 4 * second));
}

fn leaks_nothing(rounds: u32) {
    let Some(sandbox) = with_behaviours() else { return };
    sandbox.succeeds(&format!("exec --mode functional -- env ROUNDS={rounds} ./client launches_many"));
}

#[test]
fn launches_leak_nothing() {
    leaks_nothing(10_000);
}

#[test]
#[ignore = "it takes a minute"]
fn a_million_launches_leak_nothing() {
    leaks_nothing(1_000_000);
}

#[test]
fn clinfo_gets_an_answer_to_every_query() {
    if !has_tool("clinfo", Command::new("clinfo").arg("--version")) || !crate::support::has_compiler() {
        return;
    }
    let ran = with_platform().succeeds("exec -- clinfo");
    assert_has(&ran.stdout, &["Ventus GPGPU (ventus-2025)", "OpenCL 3.0", "cl_khr_fp64"]);
    assert!(!ran.stdout.contains(": error -") && !ran.stdout.contains("cl_intel"), "{}", ran.stdout);
}

#[test]
fn a_registered_platform_takes_its_settings_from_the_environment() {
    let Some(sandbox) = with_behaviours() else { return };
    let library = Path::new(BINARY).with_file_name("libventus_opencl.so");
    sandbox.write("vendors/ventus-emu.icd", format!("{}\n", library.display()));
    let run = |settings: &str| {
        let mut client = Command::new(sandbox.path("client"));
        client.arg("overruns").env("OCL_ICD_VENDORS", sandbox.path("vendors")).env("VENTUS_EMU_SET", settings);
        Ran::from(client.output().unwrap())
    };
    let ran = run("lanes=4");
    assert_eq!(ran.status, 0, "{ran:?}");
    assert_has(&ran.stderr, &["ventus-emu: error: source.cl:3: ", "warp 2, lane 0"]);
    assert_has(&run("smss=4").stderr, &["VENTUS_EMU_SET: a machine has no key `smss`", "clGetPlatformIDs"]);
}
