//! What `build` makes of `ventus-2026`: the id CSRs, and the new instructions as built-in functions.

use fastrand::Rng;
use half::{bf16, f16};

use crate::support::sandbox::{Sandbox, assert_has};
use crate::support::{MODES, bytes, has_compiler};

const PREFIX: &str = "#define V(name) __builtin_riscv_ventus_##name\n";

/// Runs one warp of `k(in, out)`, in which `l` is the lane, and returns `out`.
fn run(body: &str, level: u32, input: &[u32], words: usize) -> Vec<u32> {
    let source =
        format!("{PREFIX}kernel void k(global uint *in, global uint *out) {{ uint l = get_local_id(0);\n{body} }}");
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", source).write("in.bin", bytes(input));
    sandbox.succeeds(&format!("run k.cl -O{level} --check --global 32 --arg in:in.bin --arg out:out.bin:u32:{words}"));
    sandbox.words("out.bin")
}

/// `values` fill whole words. They are small, so every format holds them exactly.
fn packed(format: &str, values: &[f32]) -> Vec<u32> {
    let half =
        |value: f32| if format == "f16" { f16::from_f32(value).to_bits() } else { bf16::from_f32(value).to_bits() };
    match format {
        "f32" | "tf32" => values.iter().map(|value| value.to_bits()).collect(),
        _ => values.chunks(2).map(|pair| u32::from(half(pair[0])) | u32::from(half(pair[1])) << 16).collect(),
    }
}

#[test]
fn the_examples_agree_with_numpy() {
    if !has_compiler() {
        return;
    }
    let sandbox = Sandbox::new();
    for (example, instruction) in [("gemm", "mma.m16n16k16"), ("softmax", "shuffle.bfly")] {
        for options in MODES.map(|mode| format!("--mode {mode} --check")).iter().chain([&"-O0".to_owned()]) {
            assert_eq!(sandbox.report(&format!("{example}.toml {options}"), 0)["expectations_met"], 1);
        }
        assert_has(&sandbox.succeeds(&format!("inspect -d {example}.cl")).stdout, &[instruction]);
        let report = sandbox.report(&format!("{example}.toml --machine ventus-2025"), 3);
        assert_has(&report["findings"].to_string(), &["--machine ventus-2026"]);
    }
}

#[test]
fn ids_come_from_the_csrs_where_the_rtl_gets_them_right() {
    if !has_compiler() {
        return;
    }
    let source = "__attribute__((noinline)) uint in_call(uint d) { return get_local_id(d); }
        kernel void k(global uint *out) {
            uint d = get_global_linear_id() % 3;
            out += 2 * get_global_linear_id();
            if (d == 0) out[0] = get_global_id(0); else out[0] = get_global_id(d);
            if (d != 1) out[1] = in_call(d) == get_local_id(d);
        }";
    let sandbox = Sandbox::new();
    let listing =
        |machine| sandbox.write("k.cl", source).succeeds(&format!("inspect -d k.cl --machine {machine}")).stdout;
    assert!(!listing("ventus-2025").contains("csrr.v"));
    assert_has(&listing("ventus-2026"), &["csrr.v v0, CSR_LC_ID_X", "csrr.v v0, CSR_LC_ID_Z"]);
    let launch = "--global 10,6,6 --local 5,3,3 --offset 100000,7,9 --arg out:out.bin:u32:720";
    assert_eq!(sandbox.report(&format!("k.cl --machine ventus-2026 {launch}"), 0)["notes"], serde_json::json!([]));
    let item = |i: u32| [[100_000 + i % 10, 7 + i / 10 % 6, 9 + i / 60][i as usize % 3], u32::from(i % 3 != 1)];
    assert_eq!(sandbox.words("out.bin"), (0..360).flat_map(item).collect::<Vec<_>>());
}

#[test]
fn functions_of_lanes_take_any_operands() {
    if !has_compiler() {
        return;
    }
    let both = |format, value: f32| packed(format, &[value, 2.0])[0];
    let cases: [(&str, &dyn Fn(u32) -> u32); 10] = [
        ("V(shuffle_idx_i32)(l * l, 5)", &|_| 25),
        ("V(shuffle_up_i32)(l, 3) + V(shuffle_bfly_i32)(7, 1)", &|l| 7 + if l < 3 { l } else { l - 3 }),
        ("l < 10 ? V(shuffle_down_i32)(l, 4) : 0", &|l| if l < 6 { l + 4 } else { l * u32::from(l < 10) }),
        ("V(vcvt_bf16_fp32)(V(vcvt_fp32_fp16)(x))", &|l| bf16::from_f32(l as f32).to_bits().into()),
        ("V(vcvt_fp16_fp32)(V(vsqrt_approx_f32)(l * l))", &|l| f16::from_f32(l as f32).to_bits().into()),
        ("V(vadd_f16x2)(V(vmul_f16x2)(x, 0x3c004200), 0x3c00)", &|l| both("f16", 3.0 * l as f32 + 1.0)),
        ("V(vfma_f16x2)(x, x, in[3])", &|l| packed("f16", &[(l * l + 3) as f32, 6.0])[0]),
        ("V(vfma_f16x2)(V(vadd_f16x2)(x, x), 0x3c00, x)", &|l| both("f16", 3.0 * l as f32)),
        ("V(vfma_bf16x2)(0x3f80, V(vcvt_bf16_fp32)(l), 0x40003f80)", &|l| both("bf16", l as f32 + 1.0)),
        ("V(vex2_approx_f16x2)(0x3c004200)", &|_| both("f16", 8.0)),
    ];
    let stores = cases.iter().zip(0..).map(|((text, _), row)| format!("out[32 * {row} + l] = {text};\n"));
    let body = format!("uint x = in[l];\n{}", stores.collect::<String>());
    let input: Vec<_> = (0..32).map(|l| both("f16", l as f32)).collect();
    for level in [0, 2] {
        for ((text, expected), found) in cases.iter().zip(run(&body, level, &input, 32 * cases.len()).chunks(32)) {
            assert_eq!(found, (0..32).map(expected).collect::<Vec<_>>(), "{text} at -O{level}");
        }
    }
}

/// A vector of `count` words from `in`, `registers` of them from word `at` on and then zeros.
fn fragment(format: &str, at: usize, registers: usize, count: usize) -> String {
    let word = |index| if index < registers { format!("in[{} + l]", at + 32 * index) } else { "0u".to_owned() };
    let (words, width) =
        ((0..count).map(word).collect::<Vec<_>>(), if count > 1 { count.to_string() } else { String::new() });
    format!("as_{}{width}((uint{width})({}))", if format == "f32" { "float" } else { "uint" }, words.join(", "))
}

#[test]
fn every_mma_agrees_with_the_host() {
    if !has_compiler() {
        return;
    }
    let (mut random, mut body, mut input, mut expected) = (Rng::with_seed(9), String::new(), Vec::new(), Vec::new());
    let kinds = [("f16", "f16"), ("f16", "f32"), ("bf16", "f32")].into_iter().flat_map(|kind| [(kind, 8), (kind, 16)]);
    for ((from, to), k) in kinds.chain([(("tf32", "f32"), 8)]) {
        for choice in 0..16 {
            let [m, n] = [1, 2].map(|bit| if choice & bit == 0 { 8 } else { 16 });
            let [a_layout, b_layout] = [4, 8].map(|bit| if choice & bit == 0 { "row" } else { "col" });
            let [a, b, c] =
                [m * k, n * k, m * n].map(|size| Vec::from_iter((0..size).map(|_| random.i8(-7..8).into())));
            let at =
                |layout, outer, outers, depth| if layout == "row" { outer * k + depth } else { depth * outers + outer };
            let product =
                |e: usize, depth| -> f32 { a[at(a_layout, e / n, m, depth)] * b[at(b_layout, e % n, n, depth)] };
            let d = packed(to, &Vec::from_iter((0..m * n).map(|e| (0..k).fold(c[e], |sum, it| sum + product(e, it)))));
            let operands =
                [(from, &a, m / 4), (from, &b, n / 4), (to, &c, d.len() / 32)].map(|(format, values, count)| {
                    let (words, start) = (packed(format, values), input.len());
                    input.extend(&words);
                    fragment(format, start, words.len() / 32, count)
                });
            let call =
                format!("V(mma_m{m}n{n}k{k}_{a_layout}_{b_layout}_{to}_{from}_{from}_{to})({})", operands.join(", "));
            let store = |index| {
                let part = if d.len() > 32 { format!("d.s{index}") } else { "d".to_owned() };
                format!("out[{} + l] = as_uint({part});", expected.len() + 32 * index)
            };
            body += &format!("{{ __auto_type d = {call}; {} }}\n", (0..d.len() / 32).map(store).collect::<String>());
            expected.extend(d);
        }
    }
    assert!(run(&body, 2, &input, expected.len()) == expected);
}

/// With 16 accumulators, some cannot stay in registers.
#[test]
fn accumulators_survive_loops_calls_and_spills() {
    if !has_compiler() {
        return;
    }
    let identity = packed("f16", &Vec::from_iter((0..256).map(|e| f32::from(e % 17 == 0))));
    let b = Vec::from_iter((0..256u16).map(f32::from));
    let input = [identity, packed("f16", &b)].concat();
    for (count, level) in [(2, 0), (4, 2), (16, 2)] {
        let body = format!(
            "uint4 a = {}, b = {}; float8 c[{count}];
            _Pragma(\"unroll\") for (int i = 0; i < {count}; i++) c[i] = i;
            for (uint round = 0; round < in[0] >> 12; round++)
                _Pragma(\"unroll\") for (int i = 0; i < {count}; i++)
                    c[i] = i == 1 ? called(b, a, c[i]) : MMA(a, b, c[i]);
            c[0] = MMA((uint4)0, a.xxyy, c[0]) + MMA(a, b, c[0]) - c[0];
            _Pragma(\"unroll\") for (int i = 0; i < 8 * {count}; i++) out[32 * i + l] = as_uint(c[i / 8][i % 8]); }}
            float8 called(uint4 x, uint4 y, float8 z) {{ return MMA(x, y, z);",
            fragment("f16", 0, 4, 4),
            fragment("f16", 128, 4, 4),
        );
        let declarations = "#define MMA V(mma_m16n16k16_row_col_f32_f16_f16_f32)
            float8 __attribute__((noinline)) called(uint4, uint4, float8);\n";
        let sum = |i: u16| b.iter().map(move |value| f32::from(i) + value * if i == 0 { 4.0 } else { 3.0 });
        let expected = packed("f32", &Vec::from_iter((0..count).flat_map(sum)));
        assert!(run(&(declarations.to_owned() + &body), level, &input, expected.len()) == expected, "{count}");
    }
}

#[test]
fn a_shuffle_needs_a_constant_lane() {
    if !has_compiler() {
        return;
    }
    for lane in ["32", "*p"] {
        let source = format!("{PREFIX}kernel void k(global uint *p) {{ *p = V(shuffle_idx_i32)(p[1], {lane}); }}");
        Sandbox::new().write("k.cl", source).refuses("build k.cl", &["k.cl:2", "a constant from 0 to 31"]);
    }
}
