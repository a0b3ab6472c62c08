//! Host memory, the progress bar and Ctrl-C.
#![cfg(target_os = "linux")]
#![allow(unsafe_code)]

use std::fs::{self, File};
use std::io::Read;
use std::os::fd::FromRawFd;
use std::process::{Command, Stdio};
use std::ptr::{null, null_mut};

use crate::support::MODES;
use crate::support::kernel::{Kernel, PRIVATE};
use crate::support::sandbox::{BINARY, Ran, Sandbox, assert_has};

#[test]
fn reserved_memory_costs_nothing_until_it_is_touched() {
    let sandbox = Sandbox::new();
    let [metadata, data] = Kernel::new(&format!(
        "li x1, {PRIVATE}; sw x1, 0(x1); lui x1, 0x80003; sw x1, 0(x1); lui x1, 0x7ffff; sw x1, 0(x1)"
    ))
    .dump();
    let mut lines: Vec<_> = metadata.lines().collect();
    // The reserved sizes of the code and the private memory.
    (lines[52], lines[54]) = ("10000000", "60000000");
    sandbox.write("vast.metadata", lines.join("\n")).write("vast.data", data);
    for mode in MODES {
        for input in ["vast.metadata", "collatz.riscv --global 64 --arg zero:0x60000000"] {
            let mut limited = Command::new("sh");
            limited
                .current_dir(sandbox.path(""))
                .arg("-c")
                .arg(format!("ulimit -v 131072; exec \"$0\" run {input} --mode {mode}"))
                .arg(BINARY);
            let ran = Ran::from(limited.output().unwrap());
            assert_eq!(ran.status, 0, "{ran:?}");
        }
    }
}

#[test]
fn private_memory_goes_by_slot_when_a_pool_for_every_group_would_be_too_large() {
    let source = "vid.v v1; csrr x1, CSR_WGID; vadd.vx v1, v1, x1; vsw.v v1, 8(v0); barrier 1; vlw.v v2, 8(v0)
                  reconverge_at met; vbeq v1, v2, met; ebreak; met: join";
    let sandbox = Sandbox::new();
    sandbox.write_dump("many", &Kernel::new(source).shape(32, 64).groups([200, 1, 1]));
    for mode in MODES {
        assert_eq!(sandbox.report(&format!("many.metadata --mode {mode}"), 0)["launches"][0]["groups_finished"], 200);
    }
}

/// The two ends of a pseudo-terminal.
fn terminal() -> (File, File) {
    let (mut ours, mut theirs) = (0, 0);
    let size = libc::winsize { ws_row: 24, ws_col: 120, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: the pointers are valid or null, and on success both descriptors are new and ours to own.
    unsafe {
        assert_eq!(libc::openpty(&mut ours, &mut theirs, null_mut(), null(), &size), 0);
        (File::from_raw_fd(ours), File::from_raw_fd(theirs))
    }
}

#[test]
fn a_long_run_shows_progress_and_ctrl_c_reports_what_ran() {
    let sandbox = Sandbox::new();
    sandbox.write_dump("short", &Kernel::new("")).write_dump("endless", &Kernel::new("count: addi x1, x1, 1; j count"));
    for mode in MODES {
        let (mut screen, stderr) = terminal();
        let mut command = sandbox.command(&format!(
            "run short.metadata endless.metadata --mode {mode} --json report.json --dump 0x90400000:4=out.bin"
        ));
        let child = command.env("TERM", "xterm").stdout(Stdio::piped()).stderr(stderr).spawn().unwrap();
        drop(command);
        let mut shown = Vec::new();
        while !String::from_utf8_lossy(&shown).contains("warp instructions") {
            let mut byte = [0];
            screen.read_exact(&mut byte).unwrap();
            shown.extend(byte);
        }
        // SAFETY: it takes plain numbers, and the process is our own child, not yet waited for.
        unsafe { libc::kill(child.id() as i32, libc::SIGINT) };
        let ran = Ran::from(child.wait_with_output().unwrap());

        assert_eq!(ran.status, 130);
        assert_has(&ran.stdout, &["short", "endless", "0 of 1"]);
        let report: serde_json::Value = serde_json::from_str(&sandbox.text("report.json")).unwrap();
        assert!(
            report["findings"][0]["kind"] == "interrupted"
                && report["launches"][1]["warp_instructions"].as_u64() > Some(0)
        );
        assert!(!fs::exists(sandbox.path("out.bin")).unwrap());
    }
}
