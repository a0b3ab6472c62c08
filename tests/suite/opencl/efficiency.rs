//! The quality of the code: against upstream's compiler, and in what it keeps scalar and where it reconverges.

use std::fs;

use serde_json::Value;
use ventus_compiler::signature::Passing;
use ventus_emu::{Mode, Options};
use ventus_isa::metadata::LOCAL_SIZE;
use ventus_job::Job;
use ventus_program::Dump;

use super::{Built, at_level};
use crate::support::sandbox::Sandbox;
use crate::support::{bytes, has_compiler, project_file};
use crate::upstream;

fn with_classics() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("classics.cl", fs::read(project_file("tests/data/opencl/classics.cl")).unwrap());
    sandbox.succeeds("build classics.cl");
    sandbox
}

fn instructions(sandbox: &Sandbox, arguments: &str) -> u64 {
    sandbox.report(&format!("{arguments} --mode functional"), 0)["launches"][0]["warp_instructions"].as_u64().unwrap()
}

/// These take no other path for other data, and here every work-item has work.
#[test]
fn fewer_instructions_than_upstream_on_launches_of_the_same_shape() {
    if !has_compiler() {
        return;
    }
    let (sandbox, buffers) = (with_classics(), "--arg zero:4096 --arg zero:4096");
    for (path, launch) in [
        ("ventus/txt/test.metadata", "vecadd --global 128 --arg zero:512"),
        (
            "nn/4x16/NearestNeighbor_0.metadata",
            "NearestNeighbor --global 64 --set lanes=16 --arg i32:64 --arg f32:1 --arg f32:2",
        ),
        ("1w16t/Fan1_0.metadata", "Fan1 --global 16 --set lanes=16 --arg zero:16 --arg i32:4 --arg i32:0"),
        ("1w16t/Fan2_0.metadata", "Fan2 --global 4,4 --set lanes=16 --arg zero:16 --arg i32:4 --arg i32:0"),
    ] {
        let row = upstream::rows().into_iter().find(|row| row["path"].as_str().unwrap().ends_with(path)).unwrap();
        let ours = instructions(&sandbox, &format!("classics.riscv {buffers} --kernel {launch}"));
        assert!(ours <= row["warp_instructions"].as_u64().unwrap(), "{ours} for {path}");
    }
}

#[test]
#[ignore = "needs upstream's files"]
fn fewer_instructions_than_upstream_on_its_own_data() {
    let (sandbox, functional) = (with_classics(), Options::default().mode(Mode::Functional));
    let program = Built::new(&sandbox.path("classics.cl"), &at_level("2")).unwrap().program();
    let mut counts = Vec::new();
    for row in upstream::rows() {
        let Ok(kernel) = program.kernel(row["kernel"].as_str()) else { continue };
        let file = |path: &Value| upstream::file_of(&row, path);
        let (earlier, path): (Vec<_>, _) =
            (row["after"].as_array().unwrap().iter().map(file).collect(), file(&row["path"]));
        let chain: Vec<_> = earlier.iter().chain([&path]).map(|path| Dump::read(path).unwrap()).collect();
        let dump = chain.last().unwrap();
        let before = (!earlier.is_empty()).then(|| Job::from_dumps(&earlier, None).unwrap().run(&functional).unwrap());
        let arguments = kernel.signature.unwrap().parameters.into_iter().zip(0..).map(|(parameter, index)| {
            let word = dump.argument_word(index).unwrap();
            let mut contents = word.to_le_bytes().to_vec();
            if parameter.passing == Passing::Buffer {
                let size = chain
                    .iter()
                    .flat_map(|dump| &dump.buffers)
                    .find(|buffer| buffer.base == word)
                    .map_or(4096, |buffer| buffer.reserved);
                let old = |at| before.as_ref().and_then(|memory| memory.read(at, 4).ok()).unwrap_or(vec![0; 4]);
                let each = (word..word + size as u32).step_by(4);
                contents = each
                    .flat_map(|at| dump.word(at).map_or_else(|| old(at), |held| held.to_le_bytes().to_vec()))
                    .collect();
            }
            sandbox.write(&format!("{index}.bin"), contents);
            format!(" --arg {}:{index}.bin", if parameter.passing == Passing::Buffer { "in" } else { "bytes" })
        });
        let local = [0, 4, 8].map(|axis| dump.metadata_word(LOCAL_SIZE + axis).unwrap().max(1));
        let groups = dump.launch.groups;
        let [global, local] =
            [[0, 1, 2].map(|axis| local[axis] * groups[axis]), local].map(|[x, y, z]| format!("{x},{y},{z}"));
        let shape = format!("--global {global} --local {local} --set lanes={}", dump.launch.lanes);
        let ours = instructions(
            &sandbox,
            &format!("classics.riscv --kernel {} {shape}{}", kernel.name, arguments.collect::<String>()),
        );
        let theirs = row["warp_instructions"].as_u64().unwrap();
        println!("{}\t{ours}\t{theirs}\t{}", kernel.name, row["path"]);
        counts.push((ours, theirs));
    }
    assert!(counts.len() > 90 && counts.iter().all(|(ours, theirs)| ours <= theirs));
}

#[test]
fn a_uniform_loop_has_no_vector_branch_and_loads_once_for_the_warp() {
    if !has_compiler() {
        return;
    }
    let listing = Sandbox::new().succeeds("inspect conv.cl --disassemble").stdout;
    let names: Vec<_> =
        listing.split("\nconv:").nth(1).unwrap().lines().filter_map(|line| line.split_whitespace().nth(2)).collect();
    let count = |prefixes: &[&str]| names.iter().filter(|name| prefixes.iter().any(|it| name.starts_with(it))).count();
    assert_eq!((count(&["vb", "join", "setrpc"]), count(&["vlw", "vlox"])), (0, 1), "{listing}");
}

/// The kernel's tail is long. Lanes that reach it apart would each run it, which shows in the count.
#[test]
fn lanes_meet_again_at_the_nearest_point_despite_early_exits() {
    if !has_compiler() {
        return;
    }
    let tail = "for (int i = 0; i < n; i++) x = x * 3 + out[i & 7]; out[8 + id] = x;";
    let heads = [
        "",
        "if (id & 1) { out[8 + id] = 1; if (out[id & 7]) return; x += 9; }",
        "while (x++ < 40) if (out[x & 7]) return;",
        "if (id > 3 && !out[id & 7]) out[8 + id] = 5; else if (id & 1 && out[x & 3]) return;",
    ];
    let kernels = heads.iter().zip(0..).map(|(head, index)| {
        format!("kernel void k{index}(global int *out, int n) {{ int id = get_global_id(0), x = id; {head} {tail} }}\n")
    });
    let sandbox = Sandbox::new();
    sandbox.write("exits.cl", kernels.collect::<String>()).succeeds("build exits.cl");
    let cost_of_tail = |index: usize| {
        let run = |n| {
            instructions(&sandbox, &format!("exits.riscv --kernel k{index} --global 32 --arg zero:160 --arg i32:{n}"))
        };
        run(200) - run(100)
    };
    let plain = cost_of_tail(0);
    (1..heads.len()).for_each(|index| assert_eq!(cost_of_tail(index), plain, "{}", heads[index]));
}

/// A product of matrices with a tile of 4 x 4 sums in each work-item.
const TILED: &str = "kernel void k(int n, global const float *a, global const float *b, global float *c) {
    for (int row = get_global_id(1) * 4; row < n; row += get_global_size(1) * 4) {
        float sums[4][4] = {0};
        int column = get_global_id(0);
        #pragma unroll UNROLL
        for (int k = 0; k < n; k++)
            for (int i = 0; i < 4; i++)
                for (int j = 0; j < 4; j++) sums[i][j] += a[(row + i) * n + k] * b[k * n + column + 16 * j];
        for (int i = 0; i < 4; i++)
            for (int j = 0; j < 4; j++) c[(row + i) * n + column + 16 * j] = sums[i][j];
    }
}";

#[test]
fn unrolling_a_tiled_product_saves_instructions_and_keeps_its_result() {
    if !has_compiler() {
        return;
    }
    let (sandbox, n) = (Sandbox::new(), 64);
    let matrix: Vec<_> = (0..n * n).map(|index| (index * 7 % 13) as f32).collect();
    let element = |at: usize| (0..n).map(|k| matrix[at / n * n + k] * matrix[k * n + at % n]).sum::<f32>().to_bits();
    let expected: Vec<_> = (0..n * n).map(element).collect();
    sandbox.write("tiled.cl", TILED).write("in.bin", bytes(&matrix.iter().map(|it| it.to_bits()).collect::<Vec<_>>()));
    let buffers = format!("--arg i32:{n} --arg in:in.bin --arg in:in.bin --arg out:out.bin:f32:{}", n * n);
    let [rolled, by_four, by_eight] = [1, 4, 8].map(|factor| {
        let count = instructions(&sandbox, &format!("tiled.cl -DUNROLL={factor} --global 16,4 {buffers}"));
        assert_eq!(sandbox.words("out.bin"), expected);
        count
    });
    // Each of the 32 lanes of a warp does one multiply-add in an instruction.
    let least = (n * n * n / 32) as u64;
    assert!(rolled < 2 * least + least / 4 && by_four <= rolled && by_eight <= rolled, "{rolled} {by_four} {by_eight}");
}

#[test]
fn loads_are_under_way_together() {
    if !has_compiler() {
        return;
    }
    let sandbox = Sandbox::new();
    let kernel = |name, statement| {
        format!(
            "kernel void {name}(global const float *restrict x, global float *restrict y, int n) {{ int id = get_global_id(0);
             float sum = 0;\n#pragma unroll\nfor (int i = 0; i < 32; i++) {statement}; y[id] += sum; }}\n"
        )
    };
    sandbox.write(
        "loads.cl",
        kernel("sum", "sum += x[i * n + id]") + &kernel("scale", "y[i * n + id] = 2 * x[i * n + id]"),
    );
    for name in ["sum", "scale"] {
        let cycles = |latency| {
            let launch = "--global 32 --arg zero:4096 --arg zero:4096 --arg i32:32 --set flush_at_group_end=false";
            let report =
                sandbox.report(&format!("loads.cl --kernel {name} {launch} --set memory_latency={latency}"), 0);
            report["launches"][0]["cycles"].as_u64().unwrap()
        };
        // One after the other, the 32 loads would add as many waits, besides those for code and arguments.
        let waits = (cycles(400) - cycles(200)) / 200;
        assert!(waits < 32, "{name} waits for memory {waits} times");
    }
}
