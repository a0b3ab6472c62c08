//! No command costs the user a file: what may be overwritten, streams, permissions and full disks.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use ventus_emu::{Job, LogFormat, Options};

use crate::support::has_compiler;
use crate::support::kernel::Kernel;
use crate::support::sandbox::{BINARY, Ran, Sandbox, assert_has};

/// Its last argument is yet to be given.
const VECADD: &str = "vecadd.riscv --global 32 --arg in:a.hex --arg in:b.hex";

/// Each way of naming a report, log or trace, with `JOB` for the job file.
const OUTPUT_FLAGS: [&str; 15] = [
    "run JOB --json",
    "run JOB --log",
    "profile JOB --json",
    "profile JOB --html",
    "profile JOB --vcd",
    "profile JOB --perfetto",
    "profile JOB --log",
    "sweep JOB --set sms=1,2 --json",
    "sweep JOB --set sms=1,2 --csv",
    "sweep JOB --set sms=1,2 --html",
    "diff JOB --against ours.log --json",
    "diff JOB --against ours.log --log",
    "export JOB -o stem --json",
    "debug JOB --port 0 --json",
    "debug JOB --stdio --symbols",
];

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("a.hex", "3f800000\n".repeat(32)).write("b.hex", "40000000\n".repeat(32));
    sandbox.write("sum.hex", "40400000\n".repeat(32)).write("ours.log", "a log\n");
    sandbox
}

pub fn contents(sandbox: &Sandbox) -> BTreeMap<String, Vec<u8>> {
    let entries = fs::read_dir(sandbox.path("")).unwrap().map(Result::unwrap);
    let name_and_bytes =
        |entry: fs::DirEntry| (entry.file_name().into_string().unwrap(), fs::read(entry.path()).unwrap_or_default());
    entries.map(name_and_bytes).collect()
}

#[track_caller]
fn refuses_and_changes_nothing(sandbox: &Sandbox, arguments: &str, fragments: &[&str]) {
    let before = contents(sandbox);
    sandbox.refuses(arguments, fragments);
    assert!(contents(sandbox) == before, "{arguments}");
}

/// Runs a shell script in which `emu` is our binary.
pub fn shell(sandbox: &Sandbox, script: &str) -> Ran {
    let script = format!("emu() {{ \"$0\" \"$@\"; }}\n{script}");
    Command::new("sh").args(["-c", &script, BINARY]).current_dir(sandbox.path("")).output().unwrap().into()
}

#[test]
fn no_flag_of_any_command_overwrites_an_input_by_any_link() {
    let sandbox = sandbox();
    sandbox.write("base", "format = 1\nsms = 1\n").write("machine", "extends = 'base'\n");
    symlink("vecadd.riscv", sandbox.path("symbolic")).unwrap();
    fs::hard_link(sandbox.path("vecadd.toml"), sandbox.path("hard")).unwrap();
    for flag in OUTPUT_FLAGS {
        for input in ["./vecadd.toml", "symbolic", "hard", "base"] {
            let arguments = format!("{} {input} --machine machine", flag.replace("JOB", "vecadd.toml"));
            refuses_and_changes_nothing(&sandbox, &arguments, &[input, "is an input"]);
        }
    }
}

#[test]
fn each_kind_of_input_is_kept() {
    let sandbox = sandbox();
    sandbox.write_dump("dump", &Kernel::new(""));
    sandbox.succeeds("profile vecadd.toml --json before.json");
    sandbox.succeeds("sweep vecadd.toml --set sms=1 --json shard.json");
    for arguments in [
        &format!("run {VECADD} --arg out:b.hex:f32:32"),
        &format!("run {VECADD} --arg inout:sum.hex:a.hex"),
        &format!("run {VECADD} --arg out:sum.hex:f32:32 --expect arg2=sum.hex"),
        &format!("run {VECADD} --arg inout:sum.hex:sum.hex --expect arg2=sum.hex"),
        &format!("run {VECADD} --arg zero:128 --dump arg2:128=a.hex"),
        &format!("sweep {VECADD} --arg out:new.bin:f32:32 --set sms=1 --csv new.bin"),
        "run dump.metadata --log dump.data",
        "run dump.metadata --elf vecadd.riscv --json vecadd.riscv",
        "export dump.metadata -o dump",
        "profile vecadd.toml --baseline before.json --json before.json",
        "diff vecadd.toml --against ours.log --json ours.log",
        "sweep --merge shard.json --json shard.json",
    ] {
        refuses_and_changes_nothing(&sandbox, arguments, &["is an input"]);
    }
    for script in
        ["diff vecadd.toml --against - --log ours.log < ours.log", "run vecadd.toml --json /dev/stdout >> vecadd.toml"]
    {
        assert_has(&shell(&sandbox, &format!("emu {script}")).stderr, &["is an input"]);
    }
}

#[test]
fn an_included_file_is_an_input() {
    if !has_compiler() {
        return;
    }
    let sandbox = sandbox();
    sandbox
        .write("table.txt", "7\n")
        .write("k.cl", "kernel void k(global int *o) { *o =\n#include \"table.txt\"\n; }\n");
    for arguments in ["build k.cl -o table.txt", "run k.cl --global 1 --arg zero:4 --json table.txt"] {
        refuses_and_changes_nothing(&sandbox, arguments, &["table.txt", "is an input"]);
    }
}

#[test]
fn a_buffer_may_go_back_to_its_own_file() {
    let sandbox = sandbox();
    sandbox.succeeds(&format!("run {VECADD} --arg inout:a.hex:./a.hex"));
    assert_eq!(sandbox.text("a.hex"), sandbox.text("sum.hex"));
    let buffer = "[[buffer]]\nname = 'x'\nfile = 'b.hex'\nsave = 'b.hex'\n";
    sandbox.write(
        "double.toml",
        format!("program = 'vecadd.riscv'\n{buffer}[[launch]]\nglobal = 32\nargs = ['x', 'x', 'x']"),
    );
    sandbox.succeeds("run double.toml");
    assert_eq!(sandbox.text("b.hex"), "40800000\n".repeat(32));
}

#[test]
fn a_forgotten_name_costs_no_file_that_the_run_does_not_read() {
    let sandbox = sandbox();
    fs::copy(sandbox.path("collatz.riscv"), sandbox.path("program")).unwrap();
    symlink("reduce.toml", sandbox.path("link.json")).unwrap();
    sandbox
        .write("9f86d081", sandbox.read("reduce.toml"))
        .write("sweep-1.journal", "{}\n")
        .write("x.bin", [10, 0, 0, 0]);
    symlink("9f86d081", sandbox.path("stored.toml")).unwrap();
    for flag in OUTPUT_FLAGS {
        for first_match in ["collatz.toml", "link.json", "stored.toml", "sum.hex", "x.bin", "sweep-1.journal"] {
            let arguments = format!("{} {first_match}", flag.replace("JOB", "vecadd.toml"));
            refuses_and_changes_nothing(&sandbox, &arguments, &[first_match, "name missing"]);
        }
    }
    refuses_and_changes_nothing(&sandbox, "run --json saxpy.cl vecadd.toml", &["looks like a source"]);
    refuses_and_changes_nothing(&sandbox, "run --json program vecadd.toml", &["looks like a program"]);
    refuses_and_changes_nothing(&sandbox, "build -o saxpy.cl vecadd.s", &["source"]);
    refuses_and_changes_nothing(&sandbox, "build -o collatz.toml vecadd.s", &["job or machine file"]);
    for command in ["export vecadd.toml", "testgen --seed 1 --instructions 5"] {
        refuses_and_changes_nothing(&sandbox, &format!("{command} -o collatz"), &["collatz.toml", "not written by"]);
    }
}

#[test]
fn a_forgotten_name_costs_no_report_or_log_unless_the_output_is_one() {
    let sandbox = sandbox();
    sandbox.succeeds("profile vecadd.toml --json baseline.json --log rtl.log.gz");
    sandbox.write("rtl.log", "a simulator's log\n");
    for flag in OUTPUT_FLAGS {
        for (first_match, own_flag) in [("baseline.json", "--json"), ("rtl.log", "--log"), ("rtl.log.gz", "--log")] {
            if !flag.ends_with(own_flag) {
                let arguments = format!("{} {first_match}", flag.replace("JOB", "vecadd.toml"));
                refuses_and_changes_nothing(&sandbox, &arguments, &[first_match, "name missing"]);
            }
        }
    }
}

#[test]
fn an_output_replaces_its_own_earlier_file_under_any_name() {
    let sandbox = sandbox();
    let flags = OUTPUT_FLAGS.into_iter().filter(|flag| !flag.starts_with("debug") && !flag.starts_with("diff"));
    for flag in flags.chain(["run JOB --log-format rtl --log"]) {
        for _ in 0..2 {
            sandbox.succeeds(&format!("{} own.bin", flag.replace("JOB", "vecadd.toml")));
        }
        fs::remove_file(sandbox.path("own.bin")).unwrap();
    }
}

#[test]
fn two_outputs_never_share_a_file() {
    let sandbox = sandbox();
    symlink("new.bin", sandbox.path("dangling.bin")).unwrap();
    symlink(".", sandbox.path("here")).unwrap();
    for arguments in [
        &format!("run {VECADD} --arg out:new.bin:f32:32 --dump arg0:4=dangling.bin"),
        &format!("run {VECADD} --arg out:new.bin:f32:32 --json here/new.bin"),
        "run vecadd.toml --log new.txt --json ./new.txt",
        "profile vecadd.toml --log new.txt --vcd new.txt",
        "export vecadd.toml -o new --json new.toml",
        "testgen --seed 1 --instructions 5 -o new --log new.data",
        "debug vecadd.toml --stdio --symbols new --log new",
    ] {
        refuses_and_changes_nothing(&sandbox, arguments, &["two results"]);
    }
    assert_has(&shell(&sandbox, "emu run vecadd.toml --json ours.log >> ours.log").stderr, &["two results"]);
    assert_eq!(sandbox.text("ours.log"), "a log\n");
}

#[test]
fn the_library_checks_as_the_commands_do() {
    let sandbox = sandbox();
    let (job, before) = (Job::open(sandbox.path("vecadd.toml")).unwrap(), contents(&sandbox));
    let error = job.run(&Options::default().log(sandbox.path("vecadd.riscv"), LogFormat::Rtl)).unwrap_err();
    assert_has(&error.to_string(), &["is an input"]);
    assert!(contents(&sandbox) == before);
    job.run(&Options::default().log(sandbox.path("ours.log"), LogFormat::Rtl)).unwrap();
    assert!(sandbox.text("ours.log").starts_with("sm "));
}

#[test]
fn a_stream_that_leads_to_a_file_keeps_all_that_is_written_to_it() {
    let sandbox = sandbox();
    symlink("/dev/stdout", sandbox.path("stream")).unwrap();
    for (path, redirection) in [("/dev/stdout", ">"), ("/dev/stdout", ">>"), ("stream", ">"), ("/dev/fd/5", ">")] {
        sandbox.write("all.txt", "");
        let run = format!("emu run vecadd.toml --log {path} --json {path} 5>&1");
        assert_eq!(shell(&sandbox, &format!("{{ echo first; {run}; echo last; }} {redirection} all.txt")).stderr, "");
        let text = sandbox.text("all.txt");
        assert!(text.starts_with("first\ngroup (0, 0, 0)\n") && text.ends_with("as expected\nlast\n"), "{path}");
        assert_has(&text, &["{\n  \"schema\": 1"]);
    }
    let ran =
        shell(&sandbox, "mkfifo pipe; cat pipe > copy.json & emu run vecadd.toml --json pipe; wait; test -p pipe");
    assert!(ran.status == 0 && sandbox.text("copy.json").contains("\"schema\""));
    for descriptor in [3, 4, 9] {
        let ran = shell(&sandbox, &format!("emu run vecadd.toml --json /dev/fd/{descriptor} 3>&- 4>&- 9>&-"));
        assert_has(&ran.stderr, &["no such descriptor"]);
    }
}

#[test]
fn a_buffer_goes_to_a_stream_as_text() {
    let sandbox = sandbox();
    for results in ["--arg out:/dev/stdout:f32:32", "--arg out:/dev/null:f32:32 --dump arg2:128=-"] {
        let stdout = sandbox.succeeds(&format!("run {VECADD} {results}")).stdout;
        assert!(stdout.starts_with(&(sandbox.text("sum.hex") + "kernel")), "{stdout}");
    }
    assert!(!sandbox.path("-").exists());
    assert_has(&shell(&sandbox, "emu run vecadd.toml --log - >> vecadd.toml").stderr, &["is an input"]);
}

#[test]
fn a_replaced_file_keeps_its_permissions_and_its_links() {
    let sandbox = sandbox();
    symlink("ours.log", sandbox.path("link")).unwrap();
    let modes = [("sum.hex", 0o600), ("ours.log", 0o775)];
    for (name, mode) in modes {
        fs::set_permissions(sandbox.path(name), Permissions::from_mode(mode)).unwrap();
    }
    sandbox.succeeds(&format!("run {VECADD} --arg out:sum.hex:f32:32 --log link"));
    for (name, mode) in modes {
        assert_eq!(fs::metadata(sandbox.path(name)).unwrap().permissions().mode() & 0o777, mode);
    }
    assert!(sandbox.path("link").is_symlink() && sandbox.text("ours.log").starts_with("group"));
}

#[test]
fn a_full_disk_leaves_all_the_old_outputs() {
    let sandbox = sandbox();
    let launch = |items| format!("collatz.riscv --global {items} --arg out:steps.bin:u32:{items} --json report.json");
    for command in ["export -o stem", "profile --html page.html", "run --log ours.log"] {
        sandbox.succeeds(&format!("{command} {}", launch(1)));
        let before = contents(&sandbox);
        // Only the buffer file and the report would fit.
        let ran = shell(&sandbox, &format!("ulimit -f 8; emu {command} {}", launch(512)));
        assert_eq!(ran.status, 2, "{command}: {ran:?}");
        assert_has(&ran.stderr, &["File too large"]);
        assert!(contents(&sandbox) == before, "{command}");
    }
    let arguments = format!("run {VECADD} --arg out:new.hex:f32:32 --log ours.log --json /dev/full");
    refuses_and_changes_nothing(&sandbox, &arguments, &["/dev/full", "No space left"]);
    refuses_and_changes_nothing(&sandbox, "profile vecadd.toml --vcd new.vcd --html /dev/full", &["No space left"]);
}

#[test]
fn an_unusable_name_is_refused_with_its_cause() {
    let sandbox = sandbox();
    symlink("loop", sandbox.path("loop")).unwrap();
    for (name, cause) in [
        ("no/report.json", "the folder no does not exist"),
        ("a.hex/report.json", "Not a directory"),
        (".", "it is a folder"),
        ("new/", "name is missing"),
        ("loop", "circle"),
        (&"n".repeat(300), "too long"),
    ] {
        refuses_and_changes_nothing(&sandbox, &format!("run vecadd.toml --json {name}"), &[name, cause]);
    }
}
