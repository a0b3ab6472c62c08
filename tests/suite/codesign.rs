//! The transformer kernels of BinaryCheater/ventus-codesign, against the host. `docs/testing.md` says where they are.

use std::path::PathBuf;

use half::{bf16, f16};

use crate::support::MODES;
use crate::support::sandbox::Sandbox;

const FIXTURES: [(&str, &str); 4] = [
    ("tests/fixtures/compiled-vecadd/pairs.elf", "examples/kernels/vecadd_f32_pairs.cl"),
    ("tests/fixtures/compiled-transformer/generic.elf", "examples/kernels/transformer_bf16.cl"),
    ("tests/fixtures/compiled-transformer/packed.elf", "examples/kernels/mma_packed_bf16.cl"),
    ("tests/fixtures/compiled-transformer/reuse.elf", "examples/kernels/mma_reuse_bf16.cl"),
];

#[derive(Clone, Copy)]
enum Format {
    F32,
    F16,
    Bf16,
}
use Format::*;

enum Argument<'a> {
    In(Format, &'a [f32]),
    /// What it must hold at the end.
    Out(Format, &'a [f32]),
    Text(&'a str),
    Numbers(&'a [usize]),
}
use Argument::*;

fn encoded(format: Format, values: &[f32]) -> Vec<u8> {
    let bytes = |&value: &f32| match format {
        F32 => value.to_le_bytes().to_vec(),
        F16 => f16::from_f32(value).to_le_bytes().to_vec(),
        Bf16 => bf16::from_f32(value).to_le_bytes().to_vec(),
    };
    values.iter().flat_map(bytes).collect()
}

fn decoded(format: Format, bytes: &[u8]) -> Vec<f32> {
    match format {
        F32 => bytes.as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes)).collect(),
        F16 => bytes.as_chunks().0.iter().map(|bytes| f16::from_le_bytes(*bytes).into()).collect(),
        Bf16 => bytes.as_chunks().0.iter().map(|bytes| bf16::from_le_bytes(*bytes).into()).collect(),
    }
}

/// Sixteenths up to 2, which every format holds exactly.
fn numbers(seed: u64, count: usize) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| f32::from(random.i8(-32..=32)) / 16.0).collect()
}

fn table(count: usize, value: impl Fn(usize) -> f32) -> Vec<f32> {
    (0..count).map(value).collect()
}

fn check(file: &str, kernel: &str, items: usize, arguments: &[Argument]) {
    let folder = std::env::var_os("VENTUS_CODESIGN").expect("VENTUS_CODESIGN must name a checkout of ventus-codesign");
    let (sandbox, path) = (Sandbox::new(), PathBuf::from(folder).join(file));
    let mut command =
        format!("run '{}' --kernel {kernel} --global {} --local 32", path.display(), items.next_multiple_of(32));
    for (index, argument) in arguments.iter().enumerate() {
        command += &match *argument {
            In(format, values) => {
                sandbox.write(&format!("{index}.bin"), encoded(format, values));
                format!(" --arg in:{index}.bin")
            }
            Out(format, values) => {
                sandbox.write("zeros.bin", vec![0; encoded(format, values).len()]);
                " --arg inout:zeros.bin:out.bin".to_owned()
            }
            Text(text) => format!(" --arg {text}"),
            Numbers(numbers) => numbers.iter().map(|number| format!(" --arg u32:{number}")).collect(),
        };
    }
    for mode in MODES {
        sandbox.succeeds(&format!("{command} --mode {mode}"));
        for argument in arguments {
            let Out(format, expected) = *argument else { continue };
            // Up to two roundings to the format.
            let tolerance = [1e-6, 1e-3, 8e-3][format as usize];
            for (index, (found, expected)) in decoded(format, &sandbox.read("out.bin")).iter().zip(expected).enumerate()
            {
                let is_near = (found - expected).abs() <= tolerance * expected.abs() + 1e-6;
                assert!(is_near, "{kernel} in {mode}: element {index} is {found}, not {expected}");
            }
        }
    }
}

fn vecadd(file: &str, kernel: &str, items: usize) {
    let [a, b] = [1, 2].map(|seed| numbers(seed, 128));
    check(file, kernel, items, &[In(F32, &a), In(F32, &b), Out(F32, &table(128, |i| a[i] + b[i]))]);
}

fn layers(file: &str) {
    let (rows, width) = (3, 50);
    let (count, [x, y]) = (rows * width, [1, 2].map(|seed| numbers(seed, rows * width)));
    let row = |i: usize| &x[i - i % width..][..width];
    check(file, "cast_bf16_f32", count, &[In(Bf16, &x), Out(F32, &x), Numbers(&[count])]);
    let sums = table(count, |i| x[i] + y[i]);
    check(file, "packed_add_bf16", count / 2, &[In(Bf16, &x), In(Bf16, &y), Out(Bf16, &sums), Numbers(&[count / 2])]);
    let gated = table(count, |i| x[i] / (1.0 + (-x[i]).exp()) * y[i]);
    check(
        file,
        "packed_swiglu_bf16",
        count / 2,
        &[In(Bf16, &x), In(Bf16, &y), Out(Bf16, &gated), Numbers(&[count / 2])],
    );

    let scaled =
        table(count, |i| x[i] / (row(i).iter().map(|v| v * v).sum::<f32>() * 0.02 + 1e-5).sqrt() * y[i % width]);
    let arguments =
        [In(Bf16, &x), In(Bf16, &y), Out(Bf16, &scaled), Numbers(&[width, rows]), Text("f32:1e-5"), Text("f32:0.02")];
    check(file, "rms_bf16", 32 * rows, &arguments);

    let seen = |i: usize| row(i)[..41 + i / width].iter().map(|score| (0.5 * score).exp());
    let weights = table(count, |i| seen(i).nth(i % width).unwrap_or(0.0) / seen(i).sum::<f32>());
    let arguments = [In(Bf16, &x), Out(Bf16, &weights), Text("zero:600"), Numbers(&[rows, width, 40]), Text("f32:0.5")];
    check(file, "causal_softmax_bf16", 32 * rows, &arguments);

    let rotated = table(count, |i| {
        let ((sine, cosine), [a, b]) =
            (((2 + i / width) as f32 * y[i % 25]).sin_cos(), [0, 25].map(|it| row(i)[i % 25 + it]));
        if i % width < 25 { a * cosine - b * sine } else { b * cosine + a * sine }
    });
    check(
        file,
        "rope_bf16",
        count / 2,
        &[In(Bf16, &x), In(F32, &y), Out(Bf16, &rotated), Numbers(&[1, width, rows, rows, 2, 0])],
    );
}

/// Of matrices that are stored by rows.
fn product(a: &[f32], b: &[f32], n: usize) -> Vec<f32> {
    let k = b.len() / n;
    table(a.len() / k * n, |e| (0..k).map(|depth| a[e / n * k + depth] * b[depth * n + e % n]).sum())
}

/// `extra` follows the arguments that both kernels take.
fn tiled_product(file: &str, kernel: &str, warps: usize, extra: &[usize]) {
    let (m, n, k) = (32, 64, 48);
    let [a, b, bias] = [m * k, k * n, n].map(|count| numbers(count as u64, count));
    // Tiles of 16 x 16, each by rows, follow one another along k.
    let [outer, depth] = [|e: usize| e / 256 / 3 * 16, |e: usize| e / 256 % 3 * 16];
    let a_tiles = table(m * k, |e| a[(outer(e) + e / 16 % 16) * k + depth(e) + e % 16]);
    let b_tiles = table(k * n, |e| b[(depth(e) + e / 16 % 16) * n + outer(e) + e % 16]);
    if extra.is_empty() {
        check(file, "pack_a_bf16", 32 * 6, &[In(Bf16, &a), Out(Bf16, &a_tiles), Numbers(&[m, k])]);
    }
    let sums = product(&a, &b, n);
    let sums = table(m * n, |e| sums[e] + bias[e % n]);
    let arguments = [
        In(Bf16, &a_tiles),
        In(Bf16, &b_tiles),
        In(Bf16, &bias),
        Out(Bf16, &sums),
        Numbers(&[m, n, k, 1]),
        Numbers(extra),
    ];
    check(file, kernel, 32 * warps, &arguments);
}

fn kernels_with_sources([pairs, generic, packed, reuse]: [&str; 4]) {
    vecadd(pairs, "vecadd_f32_pairs", 64);
    layers(generic);
    tiled_product(packed, "mma_packed_bf16", 8, &[]);
    tiled_product(reuse, "mma_reuse_bf16", 1, &[1]);
}

#[test]
#[ignore = "needs ventus-codesign"]
fn its_sources_agree_with_the_host() {
    kernels_with_sources(FIXTURES.map(|(_, source)| source));
}

#[test]
#[ignore = "needs ventus-codesign"]
fn its_elf_files_agree_with_the_host() {
    kernels_with_sources(FIXTURES.map(|(elf, _)| elf));
}

/// Their sources are in another repository. The arguments are those of its own tests.
#[test]
#[ignore = "needs ventus-codesign"]
fn its_elf_files_of_pytorch_s_kernels_agree_with_the_host() {
    vecadd("tests/fixtures/compiled-vecadd/single.elf", "vecadd_f32", 128);
    let (m, n, k) = (3, 17, 19);
    let (a, b) = (numbers(1, m * k), numbers(2, k * n));
    let (sums, shape) = (product(&a, &b, n), [m, n, k, k, 1, 0, n, 1, 0, n, 1, 0, 1, 0, 0]);
    for (file, kernel, format) in
        [("mma", "addmm_mma_bf16", Bf16), ("f16", "addmm_mma_f16", F16), ("tf32", "gemm_tf32", F32)]
    {
        let arguments = [In(format, &a), In(format, &b), Text("null"), Out(format, &sums), Numbers(&shape)];
        check(&format!("tests/fixtures/compiled-transformer/{file}.elf"), kernel, 64, &arguments);
    }
}
