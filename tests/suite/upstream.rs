//! Launches from upstream's own compiler. They are not ours to distribute: `docs/testing.md` says where to get them.

use std::fs;
use std::path::PathBuf;

use serde_json::Value;
use sha2::{Digest, Sha256};
use ventus_emu::{Job, Mode, Options, Verdict};

use crate::support::sandbox::Sandbox;
use crate::support::{MODES, bytes, project_file};

fn checkouts() -> PathBuf {
    std::env::var_os("VENTUS_UPSTREAM").expect("VENTUS_UPSTREAM must name the folder of upstream's checkouts").into()
}

pub fn rows() -> Vec<Value> {
    serde_json::from_slice(&fs::read(project_file("tests/data/upstream-launches.json")).unwrap()).unwrap()
}

pub fn file_of(row: &Value, path: &Value) -> PathBuf {
    checkouts().join(row["repo"].as_str().unwrap().split_once('/').unwrap().1).join(path.as_str().unwrap())
}

fn with_program(folder: &str) -> Sandbox {
    let path = checkouts().join("ventus-gpgpu-cpp-simulator/testcase/gpu-rodinia").join(folder).join("object.riscv");
    let sandbox = Sandbox::new();
    sandbox.write("object.riscv", fs::read(path).unwrap());
    sandbox
}

fn bits(values: impl IntoIterator<Item = f32>) -> Vec<u32> {
    values.into_iter().map(f32::to_bits).collect()
}

#[test]
#[ignore = "needs upstream's files"]
fn every_dump_gives_its_hashes_and_its_instruction_count() {
    let rows = rows();
    assert_eq!(rows.len(), 110);
    for (row, mode) in rows.iter().flat_map(|row| [(row, Mode::Functional), (row, Mode::Timed)]) {
        let file = |path: &Value| file_of(row, path);
        let chain: Vec<_> = row["after"].as_array().unwrap().iter().chain([&row["path"]]).map(file).collect();
        let elf = (row["needs_elf"] == true).then(|| file(&row["elf"]));
        let outcome = Job::from_dumps(&chain, elf.as_deref()).unwrap().run(&Options::default().mode(mode)).unwrap();
        let (report, name) = (outcome.report(), &row["path"]);
        assert_eq!(report.verdict(), Verdict::Success, "{name} in {mode:?}: {:?}", report.findings);
        assert_eq!(report.launches.last().unwrap().warp_instructions, row["warp_instructions"], "{name} in {mode:?}");
        for buffer in row["buffers"].as_array().unwrap() {
            let address = u32::from_str_radix(&buffer["address"].as_str().unwrap()[2..], 16).unwrap();
            let hash = Sha256::digest(outcome.read(address, buffer["size"].as_u64().unwrap() as u32).unwrap());
            let hash: String = hash.iter().map(|byte| format!("{byte:02x}")).collect();
            assert_eq!(hash, buffer["sha256"], "{address:#x} of {name} in {mode:?}");
        }
    }
}

#[test]
#[ignore = "needs upstream's files"]
fn vecadd_runs_from_its_elf() {
    let sandbox = with_program("vecadd/4w32t");
    let (a, b) = (|i: u32| i as f32 * 0.3, |i: u32| 1.0 / (i + 1) as f32);
    sandbox.write("a.bin", bytes(&bits((0..1000).map(a)))).write("b.bin", bytes(&bits((0..1000).map(b))));
    for mode in MODES {
        sandbox.succeeds(&format!(
            "run object.riscv --mode {mode} --global 1000 --arg in:a.bin --arg in:b.bin --arg out:c.bin:f32:1000"
        ));
        assert_eq!(sandbox.words("c.bin"), bits((0..1000).map(|i| a(i) + b(i))));
    }
}

#[test]
#[ignore = "needs upstream's files"]
fn breadth_first_search_runs_from_its_elf() {
    const NODES: u32 = 300;
    let neighbours = |node: u32| [(node * 2 + 1) % NODES, (node * 7 + 3) % NODES];
    let mut expected = vec![u32::MAX; NODES as usize];
    let mut queue = std::collections::VecDeque::from([(0, 0)]);
    while let Some((node, cost)) = queue.pop_front() {
        if expected[node as usize] == u32::MAX {
            expected[node as usize] = cost;
            queue.extend(neighbours(node).map(|next| (next, cost + 1)));
        }
    }
    for mode in MODES {
        let sandbox = with_program("bfs/4x32");
        let only_first: Vec<u8> = (0..NODES).map(|node| (node == 0).into()).collect();
        sandbox.write("nodes.bin", bytes(&(0..NODES).flat_map(|node| [2 * node, 2]).collect::<Vec<_>>()));
        sandbox.write("edges.bin", bytes(&(0..NODES).flat_map(neighbours).collect::<Vec<_>>()));
        sandbox
            .write("mask.bin", &only_first)
            .write("visited.bin", &only_first)
            .write("next.bin", [0; NODES as usize])
            .write("more.bin", [1]);
        sandbox
            .write("cost.bin", bytes(&(0..NODES).map(|node| if node == 0 { 0 } else { u32::MAX }).collect::<Vec<_>>()));
        let run = format!("run object.riscv --mode {mode} --global 384 --local 128");
        let flags = "--arg inout:mask.bin:mask.bin --arg inout:next.bin:next.bin --arg inout:visited.bin:visited.bin";
        while sandbox.read("more.bin") == [1] {
            sandbox.succeeds(&format!("{run} --kernel BFS_1 --arg in:nodes.bin --arg in:edges.bin {flags} --arg inout:cost.bin:cost.bin --arg i32:{NODES}"));
            sandbox.succeeds(&format!("{run} --kernel BFS_2 {flags} --arg out:more.bin:u8:1 --arg i32:{NODES}"));
        }
        assert_eq!(sandbox.words("cost.bin"), expected);
    }
}

#[test]
#[ignore = "needs upstream's files"]
fn gaussian_elimination_runs_from_its_elf() {
    const N: usize = 12;
    let matrix: Vec<f32> =
        (0..N * N).map(|i| if i % (N + 1) == 0 { 20.0 } else { (i * 7 % 11) as f32 * 0.3 - 1.0 }).collect();
    let right: Vec<f32> = (0..N).map(|i| i as f32 + 0.1).collect();
    let (mut a, mut b) = (matrix.clone(), right.clone());
    for (t, row) in (0..N).flat_map(|t| (t + 1..N).map(move |row| (t, row))) {
        let factor = a[row * N + t] / a[t * N + t];
        (t..N).for_each(|column| a[row * N + column] = (-factor).mul_add(a[t * N + column], a[row * N + column]));
        b[row] = (-factor).mul_add(b[t], b[row]);
    }
    for mode in MODES {
        let sandbox = with_program("gaussian/4x8");
        sandbox
            .write("m.bin", [0; 4 * N * N])
            .write("a.bin", bytes(&bits(matrix.clone())))
            .write("b.bin", bytes(&bits(right.clone())));
        for t in 0..N - 1 {
            let arguments = format!(
                "--arg inout:m.bin:m.bin --arg inout:a.bin:a.bin --arg inout:b.bin:b.bin --arg i32:{N} --arg i32:{t}"
            );
            sandbox.succeeds(&format!("run object.riscv --mode {mode} --kernel Fan1 --global {N} {arguments}"));
            sandbox.succeeds(&format!(
                "run object.riscv --mode {mode} --kernel Fan2 --global {N},{N} --local 6,4 {arguments}"
            ));
        }
        assert_eq!((sandbox.words("a.bin"), sandbox.words("b.bin")), (bits(a.clone()), bits(b.clone())));
    }
}
