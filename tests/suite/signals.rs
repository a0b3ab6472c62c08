//! A signal ends any command in any phase, and leaves neither temporary files nor a pass.

use std::fs;
use std::io::{self, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, ExitStatus, Stdio};
use std::time::Duration;

use crate::outputs::{contents, shell};
use crate::support::has_toolchain;
use crate::support::kernel::Kernel;
use crate::support::sandbox::Sandbox;

const SIGNALS: [i32; 3] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP];

fn temporaries_in(folder: &Path) -> usize {
    let names = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name());
    names.filter(|name| name.to_string_lossy().starts_with(".tmp")).count()
}

/// Its temporary folders go into the sandbox too.
fn start(sandbox: &Sandbox, arguments: &str) -> Child {
    let mut command = sandbox.command(arguments);
    command.env("TMPDIR", sandbox.path("")).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    command.spawn().unwrap()
}

fn wait_until(child: &mut Child, condition: impl Fn() -> bool) {
    while !condition() {
        assert_eq!(child.try_wait().unwrap(), None);
        std::thread::sleep(Duration::from_millis(1));
    }
}

#[allow(unsafe_code)]
fn send(process: u32, signal: i32) {
    // SAFETY: it takes plain numbers, and the process is our own child, not yet waited for.
    unsafe { libc::kill(process as i32, signal) };
}

/// Sends the signal, and checks that the process ends by it.
#[track_caller]
fn end(mut child: Child, signal: i32) {
    send(child.id(), signal);
    let _open_input = child.stdin.take();
    let expected = if signal == libc::SIGINT { ExitStatus::from_raw(130 << 8) } else { ExitStatus::from_raw(signal) };
    assert_eq!(child.wait().unwrap(), expected);
}

#[test]
fn a_run_leaves_no_drafts() {
    let sandbox = Sandbox::new();
    sandbox.write_dump("endless", &Kernel::new("count: addi x1, x1, 1; j count"));
    let mut signals = [SIGNALS.as_slice(), &[libc::SIGUSR1, libc::SIGALRM]].concat();
    if cfg!(target_os = "linux") {
        signals.push(libc::SIGKILL);
    }
    for signal in signals {
        let before = contents(&sandbox);
        let mut command = sandbox.command("profile endless.metadata --vcd waves.vcd --perfetto trace.pb --log -");
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        // The first byte of the log shows that the traces have been begun.
        let mut log = child.stdout.take().unwrap();
        log.read_exact(&mut [0]).unwrap();
        std::thread::spawn(move || io::copy(&mut log, &mut io::sink()));
        end(child, signal);
        assert_eq!(temporaries_in(&sandbox.path("")), 0);
        assert!(signal == libc::SIGINT || contents(&sandbox) == before);
    }
}

#[test]
fn a_command_that_waits_for_a_pipe_still_ends() {
    let sandbox = Sandbox::new();
    shell(&sandbox, "mkfifo pipe");
    for signal in SIGNALS {
        let mut child = start(&sandbox, "profile vecadd.toml --perfetto trace.pb --log ours.log --html pipe");
        wait_until(&mut child, || temporaries_in(&sandbox.path("")) == 2);
        end(child, signal);
        assert_eq!(temporaries_in(&sandbox.path("")), 0);
        assert!(!sandbox.path("ours.log").exists());
    }
}

#[test]
fn shrinking_leaves_no_folder() {
    let sandbox = Sandbox::new();
    for signal in SIGNALS {
        let command = format!("'touch started-{signal}; while test -e \"$1.toml\"; do sleep 0.01; done'");
        let mut child = start(&sandbox, &format!("testgen --seed 1 --instructions 5 -o case --shrink {command}"));
        wait_until(&mut child, || sandbox.path(&format!("started-{signal}")).exists());
        end(child, signal);
        assert_eq!(temporaries_in(&sandbox.path("")), 0);
    }
}

#[test]
fn a_build_leaves_no_folder() {
    if !has_toolchain() {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.write("slow.s", ".rept 1000\n.rept 1000\nnop\n.endr\n.endr\n");
    for signal in SIGNALS {
        let mut child = start(&sandbox, "build slow.s");
        wait_until(&mut child, || temporaries_in(&sandbox.path("")) > 0);
        end(child, signal);
        assert_eq!(temporaries_in(&sandbox.path("")), 0);
    }
}

#[test]
fn ctrl_c_ends_a_comparison_whether_the_simulator_is_silent_or_ends_too() {
    let sandbox = Sandbox::new();
    sandbox.succeeds("run vecadd.toml --log ours.log");
    for simulator_ends in [false, true] {
        let mut child = start(&sandbox, "diff vecadd.toml --against - --partial --json report.json");
        let mut simulator = child.stdin.take().unwrap();
        simulator.write_all(&sandbox.read("ours.log")[..20_000]).unwrap();
        // This is more than a pipe holds, so the comparison has begun when it is written.
        simulator.write_all(" ".repeat(200_000).as_bytes()).unwrap();
        send(child.id(), libc::SIGINT);
        let _open_log = (!simulator_ends).then_some(simulator);
        assert_eq!(child.wait().unwrap().code(), Some(130));
        let report: serde_json::Value = serde_json::from_str(&sandbox.text("report.json")).unwrap();
        assert_eq!(report["findings"][0]["kind"], "interrupted");
        fs::remove_file(sandbox.path("report.json")).unwrap();
    }
}

#[test]
fn nohup_still_works() {
    let sandbox = Sandbox::new();
    let script = "mkfifo pipe; emu run vecadd.toml --log ours.log; trap '' HUP
        \"$0\" diff vecadd.toml --against pipe & { kill -HUP $!; cat ours.log; } > pipe; wait $!";
    assert_eq!(shell(&sandbox, script).status, 0);
}
