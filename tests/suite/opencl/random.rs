//! Seeded random kernels, against the same C compiled for the host.

mod expressions;
mod statements;
mod tiles;

use std::ops::Range;
use std::process::Command;

use fastrand::Rng;
use ventus_compiler::toolchain::BuildFlags;
use ventus_machine::Revision;

use super::{Built, at_level};
use crate::support::sandbox::Sandbox;
use crate::support::{awkward_word, bytes, has_compiler, project_file, words};
use statements::Writer;
use tiles::TileWriter;

const KERNELS: usize = 10;
/// A group has a whole warp and a partial one.
const GROUP: usize = 45;
const ITEMS: usize = 2 * GROUP;
const RESULTS: usize = 8;
const LEVELS: [&str; 8] = ["2", "0", "2", "1", "2", "0", "3", "s"];

/// Writes the file of a seed.
type Generator = fn(u64) -> String;

fn tangled_program(seed: u64) -> String {
    let (mut writer, mut text) = (Writer::new(seed), String::new());
    for kind in ["lone", "team"] {
        text += &writer.helper(&format!("{kind}_called"), "noinline");
        text += &writer.helper(&format!("{kind}_inlined"), "always_inline");
    }
    text + &(0..KERNELS).map(|kernel| writer.kernel(&format!("k{kernel}"))).collect::<String>()
}

fn tiled_program(seed: u64) -> String {
    let mut writer = TileWriter::new(seed);
    TileWriter::HELPER.to_owned() + &(0..KERNELS).map(|kernel| writer.kernel(&format!("k{kernel}"))).collect::<String>()
}

/// For each kernel, its results and then its marks.
fn on_host(sandbox: &Sandbox, program: &str) -> Vec<u8> {
    let names: String = (0..KERNELS).map(|kernel| format!("k{kernel}, ")).collect();
    let program = program.replace("/*@", "").replace("@*/", "");
    sandbox.write("kernels.h", format!("{program}static Kernel *const kernels[] = {{{names}}};\n"));
    let run = |command: &mut Command| {
        let output = command.current_dir(sandbox.path("")).output().unwrap();
        assert!(output.status.success(), "{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
        output.stdout
    };
    let sizes = [format!("-DITEMS={ITEMS}"), format!("-DRESULTS={RESULTS}")];
    let flags = ["-Wall", "-Wno-unused-function", "-isystem", ".", "-o", "host"];
    run(Command::new("cc").args(flags).args(sizes).arg(project_file("tests/data/opencl/host.c")));
    run(&mut Command::new(sandbox.path("host")))
}

fn check(generator: Generator, seed: u64) -> Result<(), String> {
    let (sandbox, mut random, program) = (Sandbox::new(), Rng::with_seed(seed), generator(seed));
    let mut input: Vec<_> = (0..ITEMS).map(|_| awkward_word(&mut random)).collect();
    input.resize(2 * ITEMS, random.u32(..));
    sandbox.write("random.cl", &program).write("in.bin", bytes(&input));
    let expected = on_host(&sandbox, &program);
    assert_eq!(expected.len(), KERNELS * ITEMS * (4 * RESULTS + 2));

    let level = LEVELS[seed as usize % LEVELS.len()];
    let revision = if seed % 3 == 2 { Revision::Ventus2026 } else { Revision::Ventus2025 };
    let failure = |why: String| {
        let kept = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("random-{seed}.cl"));
        std::fs::write(&kept, &program).unwrap();
        format!("{} at -O{level} for {revision:?}: {why}", kept.display())
    };
    let built = Built::new(&sandbox.path("random.cl"), &BuildFlags { revision, ..at_level(level) }).map_err(failure)?;
    let input = format!("in:{}", sandbox.path("in.bin").display());
    let arguments = [input, format!("zero:{}", 2 * ITEMS), format!("zero:{}", 4 * RESULTS * ITEMS), "u32:3".to_owned()];
    for (kernel, expected) in expected.chunks(expected.len() / KERNELS).enumerate() {
        let outcome = built.run(&format!("k{kernel}"), [&[ITEMS as u32], &[GROUP as u32], &[]], &arguments);
        let outcome = outcome.map_err(|why| failure(format!("k{kernel}: {why}")))?;
        let found = [outcome.buffer("arg2").unwrap(), outcome.buffer("arg1").unwrap()].concat();
        if let Some(wrong) = words(&found).iter().zip(words(expected)).position(|(found, expected)| *found != expected)
        {
            return Err(failure(format!("word {wrong} of k{kernel} is wrong")));
        }
    }
    Ok(())
}

fn check_all(generator: Generator, seeds: Range<u64>) {
    let outcomes = seeds.map(|seed| (seed, check(generator, seed)));
    let shown = outcomes.inspect(|(seed, outcome)| println!("seed {seed}: {outcome:?}"));
    assert_eq!(shown.filter(|(_, outcome)| outcome.is_err()).count(), 0);
}

/// The seeds for this many kernels. `VENTUS_FIRST_SEED` and `VENTUS_SEEDS` choose others.
fn long_run(kernels: u64) -> Range<u64> {
    let first = std::env::var("VENTUS_FIRST_SEED").map_or(0, |seed| seed.parse().unwrap());
    first..first + crate::support::seeds(kernels / KERNELS as u64).end
}

#[test]
fn tangled_kernels_agree_with_the_host() {
    if has_compiler() {
        check_all(tangled_program, 0..8);
    }
}

/// LLVM can tell that a `goto` into a loop of this file is always taken, and would peel that loop.
#[test]
fn a_loop_with_a_side_entry_is_not_peeled() {
    if has_compiler() {
        check_all(tangled_program, 964..965);
    }
}

#[test]
fn tiled_kernels_agree_with_the_host() {
    if has_compiler() {
        check_all(tiled_program, 0..3);
    }
}

#[test]
#[ignore = "takes a quarter of an hour"]
fn ten_thousand_tangled_kernels_agree_with_the_host() {
    check_all(tangled_program, long_run(10_000));
}

#[test]
#[ignore = "takes minutes"]
fn a_thousand_tiled_kernels_agree_with_the_host() {
    check_all(tiled_program, long_run(1000));
}
