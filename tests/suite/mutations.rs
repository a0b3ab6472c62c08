//! Damaged files are refused or run; they never panic.

use std::fs;

use ventus_emu::{Error, Job, Mode, Options};
use ventus_job::Array;
use ventus_program::Program;

use crate::support::project_file;
use crate::support::sandbox::Sandbox;

/// Makes `rounds` damaged copies of a file in turn, and checks that `try_it` both takes some and refuses some.
fn mutate(
    sandbox: &Sandbox,
    name: &str,
    rounds: u64,
    damage: fn(&mut Vec<u8>, &mut fastrand::Rng),
    try_it: impl Fn(&Options) -> Result<(), Error>,
) {
    let original = sandbox.read(name);
    let mut taken = 0;
    for seed in 0..rounds {
        let (mut random, mut bytes) = (fastrand::Rng::with_seed(seed), original.clone());
        (0..random.u8(1..4)).for_each(|_| damage(&mut bytes, &mut random));
        if seed % 20 == 0 {
            bytes.truncate(random.usize(..=bytes.len()));
        }
        sandbox.write(name, bytes);
        eprintln!("{name}, seed {seed}");
        let mode = if seed % 4 == 0 { Mode::Timed } else { Mode::Functional };
        taken += u64::from(try_it(&Options::default().mode(mode).max_instructions(3000)).is_ok());
    }
    sandbox.write(name, original);
    assert!(0 < taken && taken < rounds, "{taken} of {rounds} were taken");
}

/// Aims at bytes near ones that are not zero, since most of an ELF file is padding.
fn damage_bytes(bytes: &mut [u8], random: &mut fastrand::Rng) {
    let mut places = std::iter::repeat_with(|| {
        if random.u8(..4) == 0 { random.usize(..bytes.len().min(200)) } else { random.usize(..bytes.len()) }
    });
    let place = places.find(|&place| bytes[place] != 0).unwrap();
    let word = place & !3..(place | 3).min(bytes.len() - 1) + 1;
    match random.u8(..4) {
        0 => bytes[place] ^= 1 << random.u8(..8),
        1 => bytes[place] = random.u8(..),
        2 => bytes[word].fill([0, 0x7f, 0xff][random.usize(..3)]),
        _ => bytes[word].fill_with(|| random.u8(..)),
    }
}

fn damage_words(bytes: &mut Vec<u8>, random: &mut fastrand::Rng) {
    let lines = bytes.len() / 9;
    // The end of a .data file has the code and the metadata block.
    let start = 9 * random.usize(lines.saturating_sub(120)..lines);
    let value = [0, 1, 33, 0x7000_0000, 0x7fff_fffc, 0x8000_0000, 0x9000_0002, u32::MAX - 3, u32::MAX, random.u32(..)]
        [random.usize(..10)];
    match random.u8(..8) {
        0 => drop(bytes.drain(start..start + 9)),
        1..4 => bytes[start + random.usize(..8)] = random.digit(16) as u8,
        _ => bytes[start..start + 8].copy_from_slice(format!("{value:08x}").as_bytes()),
    }
}

fn damage_lines(bytes: &mut Vec<u8>, random: &mut fastrand::Rng) {
    let values = [
        "0",
        "-1",
        "3",
        "4294967296",
        "9223372036854775807",
        "1e400",
        "nan",
        "''",
        "'u8'",
        "'f64'",
        "'.'",
        "'é'",
        "[]",
        "[[1]]",
        "[1, 2, 3, 4]",
        "{}",
        "true",
        "1979-05-27",
    ];
    let keys = [
        "count", "start", "step", "values", "type", "file", "local", "offset", "repeat", "kernel", "dump", "address",
        "ulps", "program", "args",
    ];
    let mut lines: Vec<_> = String::from_utf8_lossy(bytes).lines().map(str::to_owned).collect();
    let (line, other, value) =
        (random.usize(..lines.len()), random.usize(..lines.len()), values[random.usize(..values.len())]);
    match random.u8(..6) {
        0 => lines[line].clear(),
        1 => lines.swap(line, other),
        2 => lines.insert(line, format!("{} = {value}", keys[random.usize(..keys.len())])),
        3 => lines[line] = lines[line].replacen(random.alphanumeric(), &random.char(..).to_string(), 1),
        _ => lines[line] = lines[line].split_once('=').map_or_else(String::new, |(key, _)| format!("{key}= {value}")),
    }
    *bytes = lines.join("\n").into_bytes();
}

#[test]
fn elf_files() {
    let sandbox = Sandbox::new();
    let path = sandbox.path("reduce.riscv");
    mutate(
        &sandbox,
        "reduce.riscv",
        4000,
        |bytes, random| damage_bytes(bytes, random),
        |options| {
            let program = Program::open(std::slice::from_ref(&path), &Default::default())?;
            program
                .sections
                .iter()
                .flat_map(|section| program.words_in(section))
                .for_each(|(pc, _)| _ = program.symbol_at(pc));
            Job::from_kernel(&path, None, &[64], &[], &["zero:256", "zero:4"])?.run(options).map(drop)
        },
    );
}

#[test]
fn dumps() {
    let sandbox = Sandbox::new();
    for ending in ["metadata", "data"] {
        sandbox.write(
            &format!("k.{ending}"),
            fs::read(project_file(&format!("tests/data/probes/reduce_16t4w2g64n.{ending}"))).unwrap(),
        );
    }
    for name in ["k.metadata", "k.data"] {
        mutate(&sandbox, name, 2000, damage_words, |options| {
            Job::from_dumps(&[sandbox.path("k.metadata")], None)?.run(options).map(drop)
        });
    }
}

#[test]
fn job_files() {
    let sandbox = Sandbox::new();
    for name in ["reduce.toml", "distance.toml"] {
        mutate(&sandbox, name, 2000, damage_lines, |options| Job::open(sandbox.path(name))?.run(options).map(drop));
    }
}

#[test]
fn npy_files() {
    let sandbox = Sandbox::new();
    sandbox.write("a.npy", fs::read(project_file("tests/data/npy/f32_2x3.npy")).unwrap());
    mutate(
        &sandbox,
        "a.npy",
        4000,
        |bytes, random| damage_bytes(bytes, random),
        |_| Array::read(&sandbox.path("a.npy")).map(|array| array.write_as("b.npy".as_ref(), &mut Vec::new()).unwrap()),
    );
}
