//! `--check` and `--shuffle`.

use std::fs;
use std::process::Command;

use serde_json::Value;
use ventus_emu::{Job, Kind, Mode, Options};
use ventus_program::Dump;

use crate::support::sandbox::{Sandbox, assert_has};
use crate::support::{MODES, has_compiler, is_installed, project_file};
use crate::upstream;

const LAUNCH: &str = "--global 128 --local 64 --arg zero:512 --check";

/// Each file of `examples/faults`, its kind, words of our finding, and words of Oclgrind's.
const EXAMPLES: [(&str, &str, &str, &str); 14] = [
    ("global_overrun.cl", "out-of-bounds", "byte 512 of `out` (512 bytes)", "Invalid read of size 4"),
    ("local_overrun.cl", "out-of-bounds", "byte 64 of `first` (64 bytes)", "Invalid write of size 1"),
    ("private_overrun.cl", "out-of-bounds", "called from private_overrun.cl:9", "Invalid write of size 4"),
    ("local_race.cl", "race", "that store is at local_race.cl:6", "Read-write data race at local"),
    ("global_race.cl", "race", "races with another group's", "data race at global"),
    ("uninitialised.cl", "uninitialised", "byte 252 of `tile`", "Uninitialized value written"),
    ("divergent_barrier.cl", "divergent-barrier", "without lanes 1, 3", "Work-group divergence"),
    ("early_return.cl", "divergent-barrier", "warp 1", "Work-group divergence"),
    ("scalar_overwritten.s", "scalar-overwritten", "from 0x64 to 0x7", ""),
    ("unwritten_register.s", "uninitialised", "register v9", ""),
    ("stack_overflow.s", "stack-overflow", "stack of 1024 bytes", ""),
    ("read_only.s", "read-only", ".rodata", ""),
    ("too_many_registers.s", "undeclared-resource", "v8 is used", ""),
    ("too_much_local.s", "undeclared-resource", "local memory", ""),
];

fn with_example(name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(name, fs::read(project_file("examples/faults").join(name)).unwrap());
    sandbox
}

fn kinds(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|finding| finding["kind"].as_str().unwrap()).collect()
}

#[test]
fn each_faulty_example_is_blamed_on_its_line_and_each_mended_one_is_clean() {
    if !has_compiler() {
        return;
    }
    assert_eq!(fs::read_dir(project_file("examples/faults")).unwrap().count(), EXAMPLES.len());
    for (name, kind, words, _) in EXAMPLES {
        let sandbox = with_example(name);
        let line = sandbox.text(name).lines().position(|line| line.ends_with(" blamed")).unwrap() + 1;
        sandbox.succeeds(&format!("build {name} -o k.riscv"));
        for options in ["--mode functional", "--mode timed", "--mode functional --shuffle 5"] {
            // An access outside every buffer is a fault even without checking.
            let status = if name == "global_overrun.cl" { 3 } else { 1 };
            let report = sandbox.report(&format!("k.riscv --kernel faulty {LAUNCH} {options}"), status);
            let finding = &report["findings"][0];
            assert_eq!(
                (&finding["kind"], &finding["source"]),
                (&kind.into(), &format!("{name}:{line}").into()),
                "{report}"
            );
            assert_has(finding["message"].as_str().unwrap(), &[words, "blamed", "by work-item (", "help: "]);
            assert!(kinds(&report["findings"]).iter().all(|&other| other == kind), "{report}");
            assert!(kind != "race" || finding["other_pc"].is_string());
            sandbox.report(&format!("k.riscv --kernel mended {LAUNCH} {options}"), 0);
        }
    }
}

#[test]
fn oclgrind_agrees_on_the_opencl_examples() {
    if !is_installed(Command::new("oclgrind-kernel").arg("--version").output().is_ok(), "oclgrind") {
        return;
    }
    for (name, _, _, words) in EXAMPLES.into_iter().filter(|example| example.0.ends_with(".cl")) {
        let sandbox = with_example(name);
        let [faulty, mended] = ["faulty", "mended"].map(|kernel| {
            sandbox.write("k.sim", format!("{name}\n{kernel}\n128 1 1\n64 1 1\n<size=512 fill=0 int>\n"));
            let flags = ["--data-races", "--uninitialized", "k.sim"];
            let output = Command::new("oclgrind-kernel").current_dir(sandbox.path("")).args(flags).output().unwrap();
            String::from_utf8_lossy(&output.stderr).into_owned()
        });
        assert_has(&faulty, &[words]);
        assert_eq!(mended, "", "{name}");
    }
}

#[test]
fn the_probes_and_the_examples_are_clean_and_run_as_unchecked() {
    let probes = fs::read_dir(project_file("tests/data/probes")).unwrap().map(|entry| entry.unwrap().path());
    let probes = probes.filter(|path| path.extension().is_some_and(|ending| ending == "metadata"));
    let examples = ["vecadd", "reduce", "collatz", "distance"]
        .map(|name| Job::open(project_file(&format!("examples/{name}.toml"))));
    let jobs: Vec<_> = probes.map(|path| Job::from_dumps(&[path], None)).chain(examples).map(Result::unwrap).collect();
    assert_eq!(jobs.len(), 49);
    for (job, mode) in jobs.iter().flat_map(|job| [(job, Mode::Functional), (job, Mode::Timed)]) {
        let [plain, checked] =
            [false, true].map(|checks| job.run(&Options::default().mode(mode).check(checks)).unwrap());
        let [plain, checked] = [plain.report(), checked.report()];
        assert_eq!(checked.findings, [], "{}", checked.launches[0].kernel);
        let counts = |launch: &ventus_emu::LaunchReport| (launch.warp_instructions, launch.cycles);
        assert!(plain.launches.iter().map(counts).eq(checked.launches.iter().map(counts)));
    }
}

/// PoCL declares 4 KiB of local memory whatever the warps, and some older dumps declare only 32 vector registers.
#[test]
#[ignore = "needs upstream's files"]
fn upstream_launches_have_only_their_two_known_faults() {
    let mut faulty = 0;
    for row in upstream::rows() {
        let file = |path: &Value| upstream::file_of(&row, path);
        let chain: Vec<_> = row["after"].as_array().unwrap().iter().chain([&row["path"]]).map(file).collect();
        let job = Job::from_dumps(&chain, (row["needs_elf"] == true).then(|| file(&row["elf"])).as_deref()).unwrap();
        let outcome = job.run(&Options::default().mode(Mode::Functional).check(true)).unwrap();
        let launches: Vec<_> = chain.iter().map(|path| Dump::read(path).unwrap().launch).collect();
        for finding in &outcome.report().findings {
            let instruction = finding.instruction.as_deref().unwrap();
            let stacks_overflow = launches.iter().any(|launch| launch.warps_per_group * 1024 > launch.local_bytes);
            let is_past_stacks = stacks_overflow && instruction.ends_with("(sp)") && finding.warp >= Some(4);
            let is_past_registers =
                launches[0].vector_registers == 32 && ["v32", "v33", "v34"].iter().any(|it| instruction.contains(it));
            assert!(
                finding.kind == Kind::UndeclaredResource && (is_past_stacks || is_past_registers),
                "{}: {}",
                row["path"],
                finding.message
            );
        }
        faulty += usize::from(!outcome.report().findings.is_empty());
    }
    println!("{faulty} launches have findings");
    assert!(faulty > 0);
}

/// Kernels that take `out`, each with the kinds of its findings and of its notes, at every level and in both modes.
fn assert_kinds(prelude: &str, cases: &[(&str, &[&str], &[&str])]) {
    if !has_compiler() {
        return;
    }
    let kernels = cases.iter().zip(0..).map(|(case, index)| {
        format!(
            "kernel void k{index}(global int *out) {{ int id = get_global_id(0), i = get_local_id(0);\n{}\n}}\n",
            case.0
        )
    });
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", prelude.to_owned() + &kernels.collect::<String>());
    for level in ["-O2", "-O0"] {
        sandbox.succeeds(&format!("build k.cl {level}"));
        for (((body, findings, notes), index), mode) in
            cases.iter().zip(0..).flat_map(|case| MODES.map(|mode| (case, mode)))
        {
            let ran = sandbox.run(&format!(
                "run k.riscv --kernel k{index} --global 128 --local 64 --arg zero:8192 --check --mode {mode} --json -"
            ));
            let report: Value = serde_json::from_str(&ran.stdout).unwrap();
            let is_checkers = |note: &&Value| note["source"].is_string();
            let own_notes: Value = report["notes"].as_array().unwrap().iter().filter(is_checkers).cloned().collect();
            let [mut found, mut noted] = [kinds(&report["findings"]), kinds(&own_notes)];
            found.dedup();
            noted.dedup();
            assert_eq!((&found[..], &noted[..]), (*findings, *notes), "{body}\n{level} {mode}: {}", ran.stderr);
        }
    }
}

#[test]
fn races_are_judged_by_barriers_and_atomics() {
    const RACE: &[&str] = &["race"];
    assert_kinds(
        "#define SYNC barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);\n",
        &[
            ("if (id == 0) out[0] = 1; if (id == 1) out[1] = out[0];", RACE, &[]),
            ("if (id == 0) out[1] = out[0]; if (id == 40) out[0] = 1;", RACE, &[]),
            ("if (id < 32) out[0] += 1;", RACE, &[]),
            ("int x = out[500]; SYNC out[id] = x; if (id == 127) atomic_inc(out + 500);", RACE, &[]),
            ("out[0] = id;", RACE, &[]),
            ("out[id] = out[id + 1];", RACE, &[]),
            ("out[id] = 1; SYNC out[200 + id] = out[id ^ 64];", RACE, &[]),
            ("out[id] = 1; SYNC out[200 + id] = out[id ^ 33];", &[], &[]),
            ("int x = out[500]; SYNC if (id == 127) out[500] = 1; out[id] = x;", RACE, &[]),
            ("((global char *)out)[id] += id;", &[], &[]),
            ("volatile global int *p = out; *p = 7; out[1 + id] = *p;", &[], &["same-value-race"]),
            ("volatile global int *p = out; if (id < 100) *p = 7; out[1 + id] = *p;", RACE, &["same-value-race"]),
            ("out[id / 50] = 7;", &[], &["same-value-race"]),
            ("atomic_inc(out); if (id == 100) out[1] = out[0];", RACE, &[]),
            ("atomic_inc(out + 1); if (i == 0) out[0] += id + 1;", RACE, &[]),
            ("local int n; if (i == 0) n = 0; SYNC atomic_inc(&n); SYNC out[id] = n;", &[], &[]),
            (
                "out[id] = i; sub_group_barrier(CLK_GLOBAL_MEM_FENCE); out[200 + id] = out[id ^ 1] + sub_group_reduce_add(i);",
                &[],
                &[],
            ),
            (
                "local int is_last; out[id] = id; SYNC if (i == 0) is_last = atomic_inc(out + 500) == 1; SYNC
                 if (is_last) out[200 + i] = out[i] + out[64 + i];",
                &[],
                &["rtl-differs"],
            ),
        ],
    );
}

#[test]
fn undefined_values_count_only_where_they_matter() {
    const UNDEFINED: &[&str] = &["uninitialised"];
    const HALF: &str = "local int t[64]; if (i < 32) t[i] = i;";
    let [address, branch, sum, masked, selected, moved] = [
        "out[id] = out[200 + (t[i] & 7)];",
        "if (t[i] > 5) out[id] = 1;",
        "out[id] = t[i] * 1.5f;",
        "out[id] = t[i] & (i < 32 ? -1 : 0);",
        "int x = t[i]; out[id] = i >= 32 ? id : x;",
        "local int u[64]; u[i] = t[i] + 1; barrier(CLK_LOCAL_MEM_FENCE); out[id] = u[i % 32];",
    ]
    .map(|use_of_it| format!("{HALF} barrier(CLK_LOCAL_MEM_FENCE); {use_of_it}"));
    let copy = |ty: &str, fill: &str| {
        format!("local {ty} t[64]; {fill} barrier(CLK_LOCAL_MEM_FENCE); ((global {ty} *)out)[id] = t[63 - i];")
    };
    assert_kinds(
        "typedef struct { char tag; int count; short small; long big; } Padded;\n",
        &[
            (&address, UNDEFINED, &[]),
            (&branch, UNDEFINED, &[]),
            (&sum, UNDEFINED, &[]),
            (&masked, &[], &[]),
            (&selected, &[], &[]),
            (&moved, &[], &[]),
            ("int p[9]; for (int j = 0; j < 8; j++) p[j] = j + id; out[id] = p[i % 9];", UNDEFINED, &[]),
            ("local int n; atomic_inc(&n); barrier(CLK_LOCAL_MEM_FENCE); out[id] = n;", UNDEFINED, &[]),
            (&copy("Padded", "t[i].tag = i; t[i].count = id; t[i].small = 3; t[i].big = id;"), &[], &[]),
            (&copy("float3", "t[i] = (float3)(i, 1, 2);"), &[], &[]),
            (&copy("Padded", "if (i < 9) t[i].big = id;"), UNDEFINED, &[]),
        ],
    );
}

#[test]
fn bounds_and_barriers() {
    assert_kinds(
        "",
        &[
            (
                "int p[4], q[4]; for (int j = 0; j < 4; j++) p[j] = q[j] = j + id; out[id] = p[i % 5] + q[i % 4];",
                &["out-of-bounds"],
                &[],
            ),
            (
                "local int t[64]; t[i - 1] = i; barrier(CLK_LOCAL_MEM_FENCE); out[id] = t[i / 2];",
                &["out-of-bounds"],
                &[],
            ),
            (
                "for (int j = 0; j <= get_sub_group_id(); j++) barrier(CLK_LOCAL_MEM_FENCE);",
                &["divergent-barrier"],
                &[],
            ),
        ],
    );
}

#[test]
fn a_job_runs_on_after_a_finding_and_folds_its_repeats() {
    if !has_compiler() {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.write(
        "k.cl",
        "kernel void k(global int *out, local short *t) { t[get_local_id(0)] = 1; out[get_global_id(0)] += 1; }",
    );
    let job = "program = 'k.cl'\n[[buffer]]\nname = 'out'\ntype = 'i32'\ncount = 256\nsave = 'out.bin'\n\
               [[launch]]\nglobal = 256\nlocal = 64\nargs = ['out', 'local:127']\nrepeat = 3";
    let ran = sandbox.write("k.toml", job).run("run k.toml --check");
    assert_eq!((ran.status, sandbox.words("out.bin")), (1, vec![3; 256]));
    assert_has(
        &ran.stderr,
        &["2-byte store to byte 126 of `t` (127 bytes)", "work-item (63, 0, 0)", "this happened 12 times"],
    );
}

#[test]
fn a_seed_changes_the_order_and_repeats_it() {
    if !has_compiler() {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", "kernel void k(global int *out) { if (get_sub_group_local_id() == 0) out[1 + atomic_inc(out)] = get_global_id(0) / 32; }");
    sandbox.succeeds("build k.cl");
    for mode in MODES {
        let order = |seed: u32| {
            sandbox.succeeds(&format!(
                "run k.riscv --global 1536 --local 128 --arg out:o.bin:u32:49 --mode {mode} --shuffle {seed}"
            ));
            sandbox.words("o.bin")[1..].to_vec()
        };
        let (first, mut other) = (order(1), order(2));
        assert!(first == order(1) && first != other);
        other.sort_unstable();
        assert!(other.into_iter().eq(0..48));
        sandbox.succeeds(&format!("run reduce.toml --shuffle 3 --mode {mode}"));
    }
}
