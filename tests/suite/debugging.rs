//! `debug`, driven by a real GDB.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use crate::support::sandbox::{BINARY, Sandbox, assert_has};
use crate::support::{has_compiler, is_installed};

const KERNEL: &str = "__attribute__((noinline)) int triple(int x) {
    return 3 * x;
}
kernel void k(global int *out) {
    local int tile[64];
    int i = get_local_id(0);
    tile[i] = triple(i);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i % 32 < 4)
        out[get_global_id(0)] = tile[63 - i];
}
";
const LAUNCH: &str = "k.riscv --global 128 --local 64";

fn prepared(source: &str) -> Option<Sandbox> {
    let has_gdb = Command::new("gdb-multiarch").arg("--version").output().is_ok();
    (has_compiler() && is_installed(has_gdb, "gdb-multiarch")).then(|| {
        let sandbox = Sandbox::new();
        sandbox.write("k.cl", source).succeeds("build k.cl");
        sandbox
    })
}

/// All that GDB and the server say.
fn gdb(sandbox: &Sandbox, remote: &str, commands: &[&str]) -> String {
    let mut gdb = Command::new("timeout");
    gdb.current_dir(sandbox.path("")).args(["60", "gdb-multiarch", "-nx", "-batch", "k.riscv"]);
    gdb.args([format!("target remote {remote}").as_str()].iter().chain(commands).flat_map(|command| ["-ex", command]));
    let log = std::fs::File::create(sandbox.path("log")).unwrap();
    gdb.stdout(log.try_clone().unwrap()).stderr(log).stdin(Stdio::null()).status().unwrap();
    sandbox.text("log")
}

fn piped(sandbox: &Sandbox, arguments: &str, commands: &[&str]) -> String {
    gdb(sandbox, &format!("| '{BINARY}' debug --stdio {LAUNCH} {arguments}"), commands)
}

#[track_caller]
fn assert_in_order(text: &str, fragments: &[&str]) {
    fragments.iter().fold(text, |rest, fragment| {
        rest.split_once(fragment).unwrap_or_else(|| panic!("no `{fragment}` in its turn:\n{text}")).1
    });
}

#[test]
fn a_register_can_be_seen_as_16_bit_floats() {
    let Some(sandbox) = prepared(KERNEL) else { return };
    let commands = ["set var $v9.u[1] = 0x40203e00", "print $v9.h[2]", "print $v9.b[3]", "kill"];
    assert_in_order(&piped(&sandbox, "--arg zero:512", &commands), &["$1 = 1.5", "$2 = 2.5"]);
}

#[test]
fn breakpoints_steps_registers_and_monitor_commands() {
    let Some(sandbox) = prepared(KERNEL) else { return };
    let commands = [
        "break triple",
        "continue",
        "print $v0.i[5]",
        "monitor calls",
        "continue",
        "print $v0.i[5]",
        "set var $v0.i[31] = 1000",
        "delete",
        "break k.cl:8",
        "continue",
        "info threads",
        "thread 1",
        "monitor mask",
        "thread 2",
        "delete",
        "next",
        "next",
        "print/x $mask",
        "monitor stack",
        "monitor ids 2",
        "monitor disassemble",
        "x/2dw 0x70000804",
        "set var $x200 = 9",
        "print $x200",
        "set $before = $pc",
        "stepi",
        "print $pc - $before",
        "continue",
    ];
    assert_in_order(
        &piped(&sandbox, "--arg out:out.bin:i32:128", &commands),
        &[
            "Thread 1 hit Breakpoint 1, triple () at k.cl:2",
            "return 3 * x;",
            "$1 = 5",
            "k.cl:7",
            "Thread 2 hit Breakpoint 1",
            "$2 = 37",
            "hit Breakpoint 2",
            "warp 0, at a barrier",
            "warp 1, lanes 0-31",
            "warp 0, at a barrier: 0xffffffff",
            "if (i % 32 < 4)",
            "tile[63 - i]",
            "$3 = 0xf\n",
            "lanes 4-31 meet at k.cl:11",
            "lanes 0-31 meet at",
            "work-item (34, 0, 0)",
            "=> 0x8000",
            "3\t6",
            "$4 = 9",
            "$5 = 4",
            "exited normally",
        ],
    );
    let out = sandbox.words("out.bin");
    assert_eq!((out[0], out[1], out[64]), (3000, 186, 189));
}

#[test]
fn watchpoints_stop_at_a_store_and_a_load_over_a_socket() {
    let Some(sandbox) = prepared(KERNEL) else { return };
    let mut server = sandbox.command(&format!("debug {LAUNCH} --port 0 --arg out:out.bin:i32:128"));
    let mut server = server.stderr(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    let greeting = BufReader::new(server.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
    let address = greeting.rsplit(' ').next().unwrap();
    assert!(address.starts_with("127.0.0.1:"), "{greeting}");
    let commands = [
        "set var *(int *)0x90000010 = 77",
        "rwatch *(int *)0x70000878",
        "continue",
        "delete",
        "watch *(int *)0x90000104",
        "continue",
        "monitor mask",
        "detach",
    ];
    let said = gdb(&sandbox, address, &commands);
    assert_in_order(
        &said,
        &["read watchpoint 1", "Value = 90", "Old value = 0", "New value = 186", "group (1, 0, 0), warp 0"],
    );
    assert!(server.wait().unwrap().success());
    assert_eq!((sandbox.words("out.bin")[4], sandbox.words("out.bin")[96]), (77, 93));
}

#[test]
fn a_fault_or_a_finding_stops_on_its_line() {
    let Some(sandbox) = prepared(&KERNEL.replace("barrier(CLK_LOCAL_MEM_FENCE);", "")) else { return };
    let said = piped(&sandbox, "--arg zero:128", &["continue", "monitor why", "continue"]);
    assert_in_order(
        &said,
        &["Thread 2 received signal SIGSEGV", "10\t", "just past the end of arg0", "exited with code 03"],
    );
    let said =
        piped(&sandbox, "--arg zero:512 --check", &["continue", "monitor why", "handle SIGUSR1 nostop", "continue"]);
    assert_in_order(&said, &["received signal SIGUSR1", "10\t", "k.cl:10: ", "never written", "exited with code 01"]);
}

#[test]
fn a_hang_stops_and_killing_writes_nothing() {
    let Some(sandbox) = prepared("kernel void k(volatile global int *out) {\n    while (!out[0]);\n}") else { return };
    let said = piped(&sandbox, "--arg out:out.bin:i32:1", &["continue", "monitor why", "monitor nonsense", "kill"]);
    assert_in_order(&said, &["SIGXCPU", "while (!out[0]);", "loops for ever", "disassemble [ADDRESS"]);
    assert!(!sandbox.path("out.bin").exists());
}

#[test]
fn a_peer_that_is_no_debugger_ends_the_job() {
    let ran = Sandbox::new().command("debug --stdio vecadd.toml").stdin(Stdio::null()).output().unwrap();
    assert_eq!(ran.status.code(), Some(130));
    assert_has(&String::from_utf8_lossy(&ran.stderr), &["interrupted"]);
}
