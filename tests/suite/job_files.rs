//! TOML job files, and the library's own way to run them.

use std::ops::ControlFlow;

use ventus_emu::{Job, Mode, Options, Verdict};

use crate::support::kernel::{Kernel, OUTPUT};
use crate::support::sandbox::{Sandbox, assert_has};
use crate::support::{MODES, has_compiler, project_file, words};

const DOUBLING: &str = "program = '../vecadd.riscv'
[[buffer]]
name = 'x'
type = 'f32'
values = [1, -0.5, inf, nan]
save = 'x.bin'
[[launch]]
global = 4
args = ['x', 'x', 'x']
repeat = 3
";

#[test]
fn every_example_meets_its_expectations_on_each_machine_and_lane_count() {
    let sandbox = Sandbox::new();
    for example in ["vecadd", "collatz", "reduce", "distance"] {
        for machine in ["", "--machine ventus-2026", "--set lanes=4", "--set lanes=7", "--set lanes=16 --set sms=5"] {
            for mode in MODES {
                assert_eq!(
                    sandbox.report(&format!("{example}.toml --mode {mode} {machine}"), 0)["expectations_met"],
                    1
                );
            }
        }
    }
}

#[test]
fn launches_repeat_on_one_memory_and_paths_are_relative_to_the_file() {
    let sandbox = Sandbox::new();
    sandbox.write("jobs/double.toml", DOUBLING);
    assert_eq!(sandbox.report("jobs/double.toml", 0)["launches"].as_array().unwrap().len(), 3);
    assert_eq!(sandbox.words("jobs/x.bin"), [8f32.to_bits(), (-4f32).to_bits(), 0x7f80_0000, 0x7fc0_0000]);
}

#[test]
fn each_tolerance_is_a_bound() {
    let sandbox = Sandbox::new();
    for (values, tolerance, status) in [
        ("8, -4, inf, nan", "", 0),
        ("8.000001, -4", "", 1),
        ("8.000001, -4, inf, -nan", "ulps = 1", 0),
        ("8.000002, -4", "ulps = 1", 1),
        ("8.1, -4.1", "absolute = 0.11", 0),
        ("8.1, -4.1", "absolute = 0.09", 1),
        ("8.1, -4.05", "relative = 0.013", 0),
        ("8.1, -4.1", "relative = 0.013", 1),
        ("8, -4, 3.4028235e38", "ulps = 5", 1),
        ("8, -4, inf, 0", "absolute = 1e30", 1),
    ] {
        sandbox.write("jobs/k.toml", format!("{DOUBLING}[[expect]]\nbuffer = 'x'\nvalues = [{values}]\n{tolerance}"));
        assert_eq!(sandbox.run("run jobs/k.toml").status, status, "{values} with {tolerance}");
    }
}

#[test]
fn a_job_can_chain_dumps() {
    let sandbox = Sandbox::new();
    sandbox.write_dump("count", &Kernel::new(&format!("li x1, {OUTPUT}; lw x2, 0(x1); addi x2, x2, 1; sw x2, 0(x1)")));
    sandbox.write("k.toml", format!("[[launch]]\ndump = 'count.metadata'\nrepeat = 5\n[[expect]]\naddress = {OUTPUT:#x}\ntype = 'u32'\nvalues = [5, 0]"));
    assert_eq!(sandbox.report("k.toml", 0)["expectations_met"], 1);
}

#[test]
fn a_job_file_reads_the_same_however_it_was_saved() {
    let sandbox = Sandbox::new();
    let text =
        sandbox.text("vecadd.toml").replace("[[buffer]]", "\n[[Buffer]]").replace("type = \"f32\"", "TYPE = \"F32\"");
    sandbox.write(
        "K.TOML",
        format!("\u{feff}{}", text.replace("buffer = \"sum\"", "buffer = \"Sum\"").replace('\n', "\r\n")),
    );
    assert_eq!(sandbox.report("K.TOML", 0)["expectations_met"], 1);
}

#[test]
fn a_mistake_is_refused_with_its_line() {
    let sandbox = Sandbox::new();
    sandbox.write_dump("jobs/d", &Kernel::new(""));
    for (from, to, fragments) in [
        ("repeat = 3", "repat = 3", &["k.toml:10", "repat", "repeat"][..]),
        ("repeat = 3", "repeat = 3\nREPEAT = 4", &["k.toml:11", "twice"]),
        ("repeat = 3", "repeat = 0", &["k.toml:7", "at least 1"]),
        ("repeat = 3", "repeat = 4000000000", &["100000"]),
        ("global = 4", "global = [4, -1]", &["k.toml:7", "`global`", "-1"]),
        ("global = 4", "global = 4\nlocal = 3", &["k.toml:7", "does not divide"]),
        ("global = 4", "", &["k.toml:7", "`global`"]),
        ("global = 4", "global = = 4", &["k.toml:8"]),
        ("global = 4", "dump = 'd.metadata'", &["k.toml:7", "only `repeat`"]),
        ("repeat = 3", "[[launch]]\ndump = 'd.metadata'", &["k.toml:10", "cannot share"]),
        ("'x', 'x']", "'x', 'y']", &["k.toml:7", "no buffer `y`"]),
        ("'x', 'x']", "'x', 'u8:256']", &["k.toml:7", "256"]),
        ("'f32'", "'float'", &["k.toml:2", "`float`", "f32"]),
        ("'f32'", "'u8'", &["k.toml:2", "-0.5", "u8"]),
        ("type = 'f32'", "", &["k.toml:2", "`type`"]),
        ("values = [1, -0.5, inf, nan]", "count = 1000000000\nstep = 1", &["k.toml:2", "1792 MiB"]),
        ("'f32'\nvalues = [1, -0.5, inf, nan]", "'u8'\ncount = 300\nstep = 1", &["element 299"]),
        ("[[launch]]", "[[buffer]]\nname = 'x'\n[[launch]]", &["k.toml:7", "already"]),
        ("../vecadd", "vecadd", &["k.toml:1", "jobs/vecadd.riscv"]),
        ("program = '../vecadd.riscv'", "", &["k.toml:7", "`program`"]),
        ("program", "format = 2\nnovelty = 1\nprogram", &["format 2"]),
        ("repeat = 3", "[[expect]]\nbuffer = 'x'\ncount = 5", &["k.toml:10", "20 bytes", "16"]),
        ("repeat = 3", "[[expect]]\nvalues = [1]", &["k.toml:10", "`buffer` or `address`"]),
        ("[[launch]]", "[launch]", &["k.toml:7", "[[launch]]"]),
        ("[[buffer]]", "[buffer]", &["k.toml:2", "[[buffer]]"]),
        ("repeat = 3", "[expect]\nbuffer = 'x'", &["k.toml:10", "[[expect]]"]),
        ("'x', 'x']", "'x', 4]", &["k.toml:7", "\"i32:4\""]),
        ("'x', 'x']", "'x', [0.5, 2]]", &["k.toml:7", "\"f32:0.5,2\""]),
        ("values = [1, -0.5, inf, nan]", "count = 9\nstep = 1e38", &["element 8", "range of f32"]),
        ("program", "machine = 'ventus-2062'\nprogram", &["k.toml:1", "ventus-2026"]),
        ("program", "set.sms = 0\nprogram", &["k.toml:1", "sms"]),
        ("program", "build = '-O2 -Wfoo'\nprogram", &["k.toml:1", "-Wfoo"]),
        ("program", "build = ['-D']\nprogram", &["k.toml:1", "-D lacks"]),
        (DOUBLING, "", &["[[launch]]"]),
    ] {
        sandbox.write("jobs/k.toml", DOUBLING.replacen(from, to, 1)).refuses("run jobs/k.toml", fragments);
    }
}

#[test]
fn a_launch_does_not_read_what_the_previous_run_left_of_an_earlier_launch() {
    let sandbox = Sandbox::new();
    let job = |buffers: &str, first: &str, second: &str| {
        let launch = |argument| format!("{{ global = 1, args = ['zero:4', '{argument}'] }}");
        format!("program = 'collatz.riscv'\nbuffer = [{buffers}]\nlaunch = [{}, {}]", launch(first), launch(second))
    };
    let refusal = ["mid.hex", "result of launch 1", "[[buffer]]"];
    sandbox.write("k.toml", job("", "out:mid.hex:u32:1", "in:mid.hex")).refuses("run k.toml", &refusal);
    sandbox.write("mid.hex", "1");
    for (buffers, first, second) in [
        ("", "out:mid.hex:u32:1", "in:./mid.hex"),
        ("", "out:mid.hex:u32:1", "bytes:mid.hex"),
        ("", "inout:mid.hex:mid.hex", "inout:mid.hex:end.hex"),
        ("{ name = 'b', type = 'u32', count = 1, save = 'mid.hex' }", "b", "in:mid.hex"),
        ("{ name = 'b', file = 'mid.hex' }", "out:mid.hex:u32:1", "b"),
    ] {
        sandbox.write("k.toml", job(buffers, first, second)).refuses("run k.toml", &refusal);
    }
    sandbox.write("k.toml", job("{ name = 'b', file = 'mid.hex', save = 'mid.hex' }", "b", "b")).succeeds("run k.toml");
}

#[test]
fn a_job_holds_its_machine_unless_the_command_line_names_one() {
    let sandbox = Sandbox::new();
    sandbox.write("jobs/wide.toml", "extends = 'ventus-2026'\nsms = 5\nwarps_per_sm = 4");
    sandbox.write("jobs/k.toml", format!("machine = 'wide.toml'\nset = {{ sms = 3, lanes = 8 }}\n{DOUBLING}"));
    let shape = |machine: &serde_json::Value| {
        format!("{} {} {} {}", machine["revision"], machine["sms"], machine["lanes"], machine["warps_per_sm"])
    };
    for (options, expected) in [
        ("", r#""ventus-2026" 3 8 4"#),
        ("--set sms=7", r#""ventus-2026" 7 8 4"#),
        ("--machine ventus-2025", r#""ventus-2025" 2 32 8"#),
    ] {
        assert_eq!(shape(&sandbox.report(&format!("jobs/k.toml {options}"), 0)["machine"]), expected);
    }
    let outcome = Job::open(sandbox.path("jobs/k.toml")).unwrap().run(&Options::default()).unwrap();
    assert_eq!(outcome.report().machine["sms"], 3);

    // Every command runs the same launches on the same machine.
    let cycles = sandbox.report("jobs/k.toml --log k.log", 0)["launches"][0]["cycles"].clone();
    sandbox.succeeds("diff jobs/k.toml --against k.log");
    let sweep = sandbox.json("sweep jobs/k.toml --set sms=3", 0);
    assert_eq!(shape(&sweep["machine"]), r#""ventus-2026" 3 8 4"#);
    assert_eq!(sweep["points"][0]["launches"][0]["cycles"], cycles);
    sandbox.succeeds("export jobs/k.toml -o exported");
    assert_eq!(sandbox.report("exported.toml", 0)["launches"][0]["lanes"], 8);
    sandbox.refuses("sweep jobs/k.toml vecadd.toml --set sms=1,2", &["different machines", "--machine"]);
    sandbox.refuses("run jobs/k.toml --json jobs/wide.toml", &["wide.toml"]);
}

#[test]
fn a_job_holds_its_build_options_and_the_command_line_overrides_them() {
    if !has_compiler() {
        return;
    }
    let sandbox = Sandbox::new();
    let source = "#include <value.h>
        kernel void k(global int *out) { vstore4((int4)(N, M, VALUE, __OPENCL_C_VERSION__), 0, out); }";
    sandbox
        .write("jobs/k.cl", source)
        .write("jobs/own/value.h", "#define VALUE 5")
        .write("other/value.h", "#define VALUE 6");
    let launch = "program = 'k.cl'\nlaunch = [{ global = 1, args = ['out:out.bin:i32:4'] }]";
    let instructions = |report: serde_json::Value| report["launches"][0]["warp_instructions"].as_u64().unwrap();
    for build in
        ["'-O0 -DN=1 -D M=2 -Iown -cl-std=CL1.1'", "['-O0', '-DN=1', '-D', 'M=1 + 1', '-I', 'own', '-cl-std=CL1.1']"]
    {
        sandbox.write("jobs/k.toml", format!("build = {build}\n{launch}"));
        let unoptimised = instructions(sandbox.report("jobs/k.toml", 0));
        assert_eq!(sandbox.words("jobs/out.bin"), [1, 2, 5, 110]);
        let report = sandbox.report("jobs/k.toml -O2 -DN=9 -I other -cl-std=CL1.2", 0);
        assert_eq!(sandbox.words("jobs/out.bin"), [9, 2, 6, 120]);
        assert!(!report["notes"].to_string().contains("redefined"));
        assert!(instructions(report) < unoptimised);
    }
}

#[test]
fn the_library_runs_a_kernel_and_can_be_interrupted() {
    let job = Job::from_kernel(project_file("examples/collatz.riscv"), None, &[7], &[], &["zero:28"]).unwrap();
    for mode in [Mode::Timed, Mode::Functional] {
        let options = Options::default().mode(mode);
        assert_eq!(words(&job.run(&options).unwrap().buffer("arg0").unwrap()), [0, 1, 7, 2, 5, 8, 16]);
        let stopped = job.run_with_progress(&options, |_| ControlFlow::Break(())).unwrap();
        assert_eq!(stopped.report().verdict(), Verdict::Interrupted);
    }
    assert_has(&Job::open("missing.toml").unwrap_err().to_string(), &["missing.toml"]);
}
