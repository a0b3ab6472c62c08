//! Sources and flags as people give them, and what is said when they are wrong.

use std::process::Command;

use ventus_compiler::toolchain::{self, BuildFlags};
use ventus_emu::ErrorKind;
use ventus_program::Program;

use crate::support::sandbox::{Sandbox, assert_has};
use crate::support::{bytes, has_compiler, has_tool, project_file};

const FILL: &str = "--global 8 --arg out:out.bin:u32:8 --mode functional";

fn doubled_ids() -> Vec<u32> {
    (0..8).map(|id| 2 * id).collect()
}

#[test]
fn a_plain_inline_function_builds_unoptimised_with_a_warning() {
    if !has_compiler() {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", "\ninline uint twice(uint x) { return 2 * x; }\nkernel void k(global uint *out) { out[get_global_id(0)] = twice(get_global_id(0)); }");
    assert_has(
        &sandbox.succeeds(&format!("run k.cl -O0 {FILL}")).stderr,
        &["warning: k.cl:2: `twice`", "`static inline`"],
    );
    assert_eq!(sandbox.words("out.bin"), doubled_ids());
}

#[test]
fn several_sources_take_macros_and_include_folders_however_they_are_saved() {
    if !has_compiler() {
        return;
    }
    let sandbox = Sandbox::new();
    let kernel = "\u{feff}#include \"near.h\"\r\n#include <far.h>\r\n\r\nkernel void k(global uint *out) {\r\n  out[ID] = scaled(ID);\r\n}\r\n";
    sandbox
        .write("a b/K.CL", kernel)
        .write("a b/near.h", "#define ID get_global_id(0)")
        .write("far/far.h", "uint scaled(uint);");
    sandbox.write("-scaled.cl", "constant uint factor = FACTOR; uint scaled(uint x) { return factor * x; }");
    sandbox
        .succeeds(&format!("run -D FACTOR=2 -Ifar -O3 -cl-std=CL1.1 -cl-mad-enable {FILL} -- 'a b/K.CL' -scaled.cl"));
    assert_eq!(sandbox.words("out.bin"), doubled_ids());
    sandbox.refuses("build saxpy.cl -cl-std=CL9", &["-cl-std=CL9", "CL1.2"]);
    sandbox.refuses("build 'a b/K.CL'", &["a b/K.CL:2:10", "far.h"]);
    sandbox.refuses("build saxpy.cl saxpy.cl", &["saxpy", "multiply defined"]);
}

#[test]
fn spir_from_clang_runs_as_text_and_as_bitcode() {
    if !has_compiler() {
        return;
    }
    let sandbox = Sandbox::new();
    let source = "constant float ones[4] = {1, 1, 1, 1};
        uint add(const uint *x) { return *x + *x; }
        kernel void k(global uint *out) {
            local uint ids[8];
            uint id = get_global_id(0);
            ids[id] = id;
            barrier(CLK_LOCAL_MEM_FENCE);
            float whole;
            fract(add(&id) + 0.5f, &whole);
            id = ids[id];
            out[id] = whole * native_exp2(vload4(0, ones).y) / 2;
        }";
    let clang = |flags: &str| {
        Command::new("clang-19")
            .current_dir(sandbox.path(""))
            .args(flags.split(' '))
            .args(["-emit-llvm", "k.cl"])
            .status()
    };
    sandbox.write("k.cl", source);
    for (flags, file) in
        [("-S -O0 -fno-discard-value-names", "k.ll"), ("-c -O2 -g", "k.bc"), ("-S -O1 -cl-std=CL2.0", "k.ll")]
    {
        assert!(clang(&format!("-target spir {flags}")).unwrap().success());
        let ran = sandbox.write("out.bin", "").succeeds(&format!("run {file} {FILL}"));
        assert!(!(ran.stdout + &ran.stderr).contains("warning"), "{flags}");
        assert_eq!(sandbox.words("out.bin"), doubled_ids(), "{flags}");
    }
    assert!(clang("-target spir64 -c").unwrap().success());
    sandbox.refuses("build k.bc", &["k.bc", "32-bit `spir`"]);
}

#[test]
fn spir_with_typed_pointers_and_no_metadata_runs() {
    if !has_compiler() {
        return;
    }
    let sandbox = Sandbox::new();
    let ir = std::fs::read_to_string(project_file("tests/data/opencl/typed_pointers.ll")).unwrap();
    sandbox.write("k.ll", &ir).succeeds(&format!("run k.ll {FILL} --arg i32:2"));
    assert_eq!(sandbox.words("out.bin"), doubled_ids());
    assert_has(&sandbox.succeeds("inspect k.ll").stdout, &["scale(global void* out, int factor)"]);

    let line_of = |text: &str| ir.lines().position(|line| line.contains(text)).unwrap() + 1;
    sandbox.write("k.ll", ir.replace("_Z13get_global_idj", "_Z7missingj"));
    sandbox.refuses("build k.ll", &[&format!("k.ll:{}: ", line_of("call spir_func")), "`missing`"]);
    sandbox
        .write("k.ll", ir.replace("mul i32", "multiply i32"))
        .refuses("build k.ll", &[&format!("k.ll:{}:", line_of("mul i32"))]);
    sandbox.write("k.bc", b"BC\xc0\xdebroken").refuses("build k.bc", &["k.bc"]);
}

#[test]
fn what_cannot_be_built_is_refused_with_its_line_and_a_remedy() {
    if !has_compiler() {
        return;
    }
    let sandbox = Sandbox::new();
    for (source, flags, fragments) in [
        ("kernel void k(int n) {\nif (n) { local int x[4]; x[0] = 1; } }", "", &["outermost", "top of the kernel"][..]),
        ("void f(void) {\nlocal int x[4]; }", "", &["pass a __local pointer"]),
        (
            "int __attribute__((overloadable)) lost(float4);\nkernel void k(global int *x) { *x = lost(1.0f); }",
            "",
            &["`lost` is called but never defined"],
        ),
        (
            "int f(global int *x, int n) {\nreturn n ? f(x, x[n]) * f(x, n - 1) : 1; }\nkernel void k(global int *x) { *x = f(x, *x); }",
            "",
            &["`f` is recursive"],
        ),
        (
            "\nkernel void k(global int *x) { int big[1000000]; big[x[0]] = 1; x[1] = big[x[2]]; }",
            "",
            &["limit of 256 KiB"],
        ),
        ("kernel void k(global half *x) {\nx[0] = 1; }", "", &["cl_khr_fp16 : enable"]),
        ("kernel void k(global float *x) {\nhalf h = *x; }", "", &["cl_khr_fp16 : enable"]),
        ("extern constant int nowhere;\nkernel void k(global int *x) { *x = nowhere; }", "", &["`nowhere`"]),
        ("kernel void k(global int *x) {\n*x = 1 +; }", "", &["expected expression"]),
    ] {
        sandbox.write("k.cl", source).refuses(&format!("build k.cl {flags}"), &[&["k.cl:2"], fragments].concat());
        assert!(!sandbox.path("k.riscv").exists());
    }
}

#[test]
fn arguments_are_held_against_the_signature() {
    if !has_compiler() {
        return;
    }
    let sandbox = Sandbox::new();
    let source = "typedef float4 Pixel; __attribute__((reqd_work_group_size(2, 1, 1)))
        kernel void k(global Pixel *image, local int *scratch, short2 step) { image[get_global_id(0)] = step.y; }";
    sandbox.write("k.cl", source).succeeds("build k.cl");
    assert_has(
        &sandbox.succeeds("inspect k.riscv").stdout,
        &["k(global Pixel* image, local int* scratch, short2 step)"],
    );
    let run = |arguments: &str| format!("run k.riscv --global 4 --arg {}", arguments.replace(' ', " --arg "));
    let good = run("out:o.npy:f32:16 local:4 i16:1,2");
    sandbox.write("twos.bin", bytes(&[2f32.to_bits(); 16])).succeeds(&format!("{good} --expect image=twos.bin"));
    sandbox.refuses(&format!("{good} --expect step=twos.bin"), &["no argument 2 that is a global buffer"]);
    sandbox.refuses(&format!("{good} --local 4"), &["requires the local size 2,1,1"]);
    sandbox
        .refuses(&run("out:o.npy:i32:16 local:4 i16:1,2"), &["`global Pixel* image`", "of f32, not a buffer of i32"]);
    sandbox.refuses(&run("zero:64 zero:4 i16:1,2"), &["`local int* scratch`", "local:BYTES"]);
    sandbox.refuses(&run("zero:64 local:4 i32:1"), &["`short2 step`", "not one i32"]);
    sandbox.refuses(&run("zero:64 local:4"), &["takes 3 arguments", "`short2 step`"]);
}

#[test]
fn code_has_its_source_lines() {
    if !has_compiler() {
        return;
    }
    let program = super::Built::new(&project_file("examples/saxpy.cl"), &super::at_level("2")).unwrap().program();
    let text = program.sections.iter().find(|section| section.executable).unwrap();
    let is_fused = |word| ventus_isa::Row::matching(word).is_some_and(|row| row.name.starts_with("vfma"));
    let (pc, _) = program.words_in(text).find(|&(_, word)| is_fused(word)).unwrap();
    assert!(program.source_map().line_at(pc).unwrap().to_string().ends_with("examples/saxpy.cl:4"));
}

#[test]
fn the_real_assembler_and_linker_make_the_same_program_as_the_direct_way() {
    if !has_compiler() || !has_tool("ld.lld-19", Command::new("ld.lld-19").arg("--version")) {
        return;
    }
    let sandbox = Sandbox::new();
    let variables = r##"constant int table[3] = {1, -2, 3}; constant int *constant ends[2] = {table, table + 2};
        global short count = 3; global long zeros[1500] __attribute__((aligned(256)));
        __attribute__((noinline)) int at(int *pointer) { return to_global(pointer) ? *pointer : 0; }
        kernel void k(global double *o, global int *p) {
            *o = *o / *ends[count++] + atom_add(zeros + *p, 1) + at(p);
            printf("#, \"\\: \xe9");
        }"##;
    sandbox.write("a #b/all.cl", variables).write("data.cl", "global int n; kernel void k() { n++; }");
    for source in ["saxpy.cl", "gemm.cl", "warps.cl -O0", "'a #b/all.cl' -cl-std=CL3.0", "data.cl -cl-std=CL2.0"] {
        let [direct, linked] = ["", "ld.lld-19"].map(|linker| {
            let mut command = sandbox.command(&format!("build {source} -o k.riscv"));
            assert!(command.env("VENTUS_EMU_LLD", linker).output().unwrap().status.success());
            let program = Program::parse("k.riscv".as_ref(), sandbox.read("k.riscv")).unwrap();
            let words: Vec<_> = program.sections.iter().flat_map(|section| program.words_in(section)).collect();
            let own_words = words.iter().filter(|&&(address, _)| address >= program.kernel(None).unwrap().address);
            let map = program.source_map();
            let lines: Vec<_> = own_words.map(|&(pc, _)| map.line_at(pc).map(|line| line.to_string())).collect();
            let is_from_lld = sandbox.read("k.riscv").windows(7).any(|bytes| bytes == b".Lstart");
            assert_eq!(is_from_lld, !linker.is_empty(), "{source}");
            (words, lines, sandbox.succeeds("inspect k.riscv --disassemble").stdout)
        });
        assert!(direct == linked, "{source}");
    }
}

#[test]
fn an_endless_kernel_builds_and_is_stopped() {
    if !has_compiler() {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox
        .write("k.cl", "kernel void k(volatile global int *x) { if (get_global_id(0) & 1) while (1) x[1]; x[0] = 1; }");
    assert_eq!(sandbox.report("k.cl --global 4 --arg zero:8", 3)["findings"][0]["kind"], "hang");
}

/// The first words that the kernel `k` of `k.cl` writes, and what is said on the way.
#[track_caller]
fn run_k(sandbox: &Sandbox, flags: &str, count: usize) -> (Vec<u32>, String) {
    let ran = sandbox.succeeds(&format!("run k.cl --kernel k {flags} --global 1 --arg out:out.bin:u32:{count}"));
    (sandbox.words("out.bin"), ran.stdout + &ran.stderr)
}

#[test]
fn no_header_of_the_users_is_shadowed_by_a_file_of_ours() {
    if !has_compiler() {
        return;
    }
    let (sandbox, mut source) = (Sandbox::new(), String::new());
    let names = ["ventus.h", "library.h", "integer.cl", "log", "1.cl", "../above.h"];
    for (index, name) in names.iter().enumerate() {
        sandbox.write(&format!("sources/{name}"), format!("#define V{index} {index}"));
        source += &format!("#include \"{name}\"\n");
    }
    sandbox
        .write("sources/k.cl", source + "kernel void k(global uint *o) { *o = max(V0 + V1 + V2 + V3 + V4 + V5, 1); }");
    let mut command = sandbox.command("run k.cl --global 1 --arg out:../out.bin:u32:1");
    assert!(command.current_dir(sandbox.path("sources")).output().unwrap().status.success());
    assert_eq!(sandbox.words("out.bin"), [15]);
}

#[test]
fn a_sources_bytes_reach_clang_unchanged_unless_it_is_in_utf_16() {
    if !has_compiler() {
        return;
    }
    let sandbox = Sandbox::new();
    let (before, after) =
        ("#include \"k.h\"\r\nconstant uchar s[] = \"", "\";\r\nKERNEL { o[0] = sizeof s; o[1] = s[0]; }");
    sandbox.write("k.h", "\u{feff}#define KERNEL kernel void k(global uint *o)");
    let text = format!("\u{feff}{before}é{after}");
    for (source, expected) in [
        ([before.as_bytes(), b"\xe9", after.as_bytes()].concat(), [2, 0xe9]),
        (text.clone().into_bytes(), [3, 0xc3]),
        (text.encode_utf16().flat_map(u16::to_le_bytes).collect(), [3, 0xc3]),
        (text.encode_utf16().flat_map(u16::to_be_bytes).collect(), [3, 0xc3]),
    ] {
        assert_eq!(run_k(sandbox.write("k.cl", source), "", 2).0, expected);
    }
}

#[test]
fn text_in_memory_is_built_under_its_name_and_its_includes_are_listed() {
    if !has_compiler() {
        return;
    }
    let (sandbox, mut flags) = (Sandbox::new(), BuildFlags::default());
    sandbox.write("a b/k.h", "#define KERNEL kernel void k(global uint *o)");
    flags.add_options(&format!("-I \"{}\" -D N=4 -DM", sandbox.path("a b").display())).unwrap();
    let build = |text: &str| toolchain::build_text("given.cl".as_ref(), text.as_bytes(), &flags);
    assert_eq!(build("#include <k.h>\nKERNEL { *o = N + M; }").unwrap().inputs, [sandbox.path("a b/k.h")]);
    let error = build("#include <k.h>\nKERNEL { *o = L; }").err().unwrap();
    assert!(matches!(error.kind(), ErrorKind::Build { log } if log.starts_with("given.cl:2:")), "{error}");
}

#[test]
fn every_option_of_cl_build_program_is_taken() {
    if !has_compiler() {
        return;
    }
    let sandbox = Sandbox::new();
    let all = "-cl-single-precision-constant -cl-denorms-are-zero -cl-fp32-correctly-rounded-divide-sqrt -cl-opt-disable \
        -cl-strict-aliasing -cl-uniform-work-group-size -cl-no-subgroup-ifp -cl-mad-enable -cl-no-signed-zeros \
        -cl-unsafe-math-optimizations -cl-finite-math-only -cl-fast-relaxed-math -cl-kernel-arg-info -cl-std=CL3.0 -g -Werror";
    sandbox.write("k.cl", "kernel void k(global uint *o) { o[0] = sizeof 1.0; o[1] = __FAST_RELAXED_MATH__; }");
    assert_eq!(run_k(&sandbox, all, 2).0, [4, 1]);

    sandbox.write("k.cl", "kernel void k(global uint *o) {\n*o == 1; *o = 1; }");
    assert_has(&sandbox.succeeds("build k.cl").stderr, &["warning: k.cl:2"]);
    assert_eq!(sandbox.succeeds("build k.cl -w").stderr, "");
    sandbox.refuses("build k.cl -Werror", &["k.cl:2", "result unused"]);
    assert_eq!(sandbox.succeeds("build warps.cl -w").stderr, "");
    sandbox.refuses("build k.cl -D ''", &["-D lacks its value"]);
}

#[test]
fn a_program_may_use_the_names_that_its_language_version_lacks() {
    if !has_compiler() {
        return;
    }
    let sandbox = Sandbox::new();
    let source = "static uint get_local_linear_id(uint bias) { return 40 + bias; }
        constant uint work_group_barrier = 2; uint ctz(float x) { return x; }
        float sub_group_any(float x) { return x / 2; }
        constant uint tohost[2] = {5, 6}; __attribute__((noinline)) uint divide(uint x) { return x + 7; }
        kernel void k(global uint *o) {
            uint zero = get_global_linear_id();
            o[0] = get_local_linear_id(1) + work_group_barrier; o[1] = ctz(3); o[2] = sub_group_any(8.0f);
            o[3] = tohost[zero] + divide(zero) + (0x500000000 + zero) / (0x100000000 + zero);
        }";
    assert_eq!(run_k(sandbox.write("k.cl", source), "", 4).0, [43, 3, 4, 17]);
}

#[test]
fn only_what_the_device_has_is_advertised() {
    if !has_compiler() {
        return;
    }
    let sandbox = Sandbox::new();
    let source = "#if defined __IMAGE_SUPPORT__ || defined __opencl_c_images || defined __opencl_c_pipes \\
        || defined __opencl_c_device_enqueue || defined cl_khr_3d_image_writes || defined __NVPTX__
        #error advertised
        #endif
        kernel void k(global uint *o) { *o = __OPENCL_VERSION__ >= __OPENCL_C_VERSION__; }";
    for standard in ["CL1.1", "CL1.2", "CL2.0", "CL3.0"] {
        assert_eq!(run_k(sandbox.write("k.cl", source), &format!("-cl-std={standard}"), 1).0, [1]);
    }
}

#[test]
fn a_required_sub_group_size_is_met_or_the_launch_is_refused() {
    if !has_compiler() {
        return;
    }
    let sandbox = Sandbox::new();
    let source = "__attribute__((intel_reqd_sub_group_size(16)))\nkernel void k(global uint *o) { *o = sub_group_reduce_add(1); }";
    assert_has(&sandbox.write("k.cl", source).succeeds("build k.cl").stderr, &["k.cl:2", "sub-groups of 16"]);
    let run = "run k.riscv --global 32 --arg out:out.bin:u32:1";
    sandbox.refuses(run, &["sub-groups of 16", "`lanes` is 32"]);
    sandbox.succeeds(&format!("{run} --set lanes=16"));
    assert_eq!(sandbox.words("out.bin"), [16]);
}

#[test]
fn a_kernel_that_cannot_run_is_refused_at_its_launch_and_blocks_no_other() {
    if !has_compiler() {
        return;
    }
    let sandbox = Sandbox::new();
    let sampled = "constant sampler_t s = CLK_FILTER_NEAREST; kernel void other(image2d_t picture, global float4 *o) { *o = read_imagef(picture, s, (int2)0); }";
    let enqueuing =
        "kernel void other(global int *o) { enqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^{ *o = 1; }); }";
    let piped = "kernel void other(read_only pipe int queue, global int *o) { read_pipe(queue, o); }";
    for (standard, other, fragments) in [
        ("CL1.2", sampled, &["`picture`", "no images"][..]),
        ("CL3.0", sampled, &["no images"]),
        ("CL1.2", "kernel void other(write_only image3d_t v) { write_imagei(v, (int4)0, (int4)0); }", &["no images"]),
        (
            "CL2.0",
            "kernel void other(read_write image2d_t v) { write_imagef(v, (int2)0, read_imagef(v, (int2)1)); }",
            &["no images"],
        ),
        ("CL2.0", piped, &["`queue`", "no pipes"]),
        ("CL3.0", piped, &["no pipes"]),
        ("CL2.0", enqueuing, &["no device-side enqueue"]),
        ("CL3.0", enqueuing, &["no device-side enqueue"]),
        ("CL1.2", "kernel void other(global int *o) { *o = 1; __builtin_unreachable(); }", &["undefined"]),
    ] {
        sandbox.write("k.cl", format!("kernel void k(global uint *o) {{ *o = 7; }}\n{other}"));
        let (words, said) = run_k(&sandbox, &format!("-cl-std={standard}"), 1);
        assert!(words == [7] && !said.contains("warning"), "{said}");
        assert_has(&sandbox.succeeds(&format!("build k.cl -cl-std={standard}")).stderr, fragments);
        sandbox.refuses("run k.riscv --kernel other --global 1", &[&["k.cl:2", "`other`"], fragments].concat());
    }
}

#[test]
fn a_kernels_warnings_come_only_when_it_is_run() {
    if !has_compiler() {
        return;
    }
    let sandbox = Sandbox::new();
    let source = "kernel void k(global uint *o) { *o = 1; }
        __attribute__((noinline)) void count(global uint *o) { atomic_inc(o); }
        kernel void counts(global uint *o) { count(o); }
        kernel void prints(global uint *o) { printf(\"%d\", *o); }
        kernel void idles(global uint *o) { uint unset; *o = unset; }";
    assert!(!run_k(sandbox.write("k.cl", source), "", 1).1.contains("warning"));
    for (kernel, warning) in [
        ("counts", "k.cl:2: upstream's RTL has no atomics"),
        ("prints", "k.cl:4: printf"),
        ("idles", "k.cl:5: `idles` has compiled to nothing"),
    ] {
        let ran = sandbox.succeeds(&format!("run k.cl --kernel {kernel} --global 1 --arg zero:4"));
        let said = ran.stdout + &ran.stderr;
        assert!(said.contains(warning) && said.matches("warning").count() == 1, "{said}");
    }
}

#[test]
fn a_large_program_means_the_same_although_its_unused_functions_are_skipped() {
    if !has_compiler() {
        return;
    }
    let sandbox = Sandbox::new();
    let unused: String =
        (0..1000).map(|number| format!("uint unused{number}(uint x) {{ return missing(x); }}\n")).collect();
    sandbox.write("large.h", format!("uint missing(uint);\n{unused}uint twice(uint x) {{ return 2 * x; }}"));
    for (text, expected) in [
        ("__kernel void inner(global uint *o) { *o = twice(4); }\nkernel void k(global uint *o) { inner(o); }", 8),
        ("kernel void k(global uint *o) {\n#ifdef kernel\n*o = 1;\n#else\n*o = 2;\n#endif\n}", 2),
        (
            "#define TEXT(x) #x\n#define EXPANDED(x) TEXT(x)\nkernel void k(global uint *o) { *o = EXPANDED(kernel)[*o]; }",
            b'k'.into(),
        ),
        (
            "#define TEXT(x) #x\n#define EXPANDED(x) TEXT(x)\nkernel void k(global uint *o) { *o = sizeof EXPANDED(kernel); }",
            7,
        ),
        ("uint __attribute__((overloadable)) clz(uint);\nkernel void k(global uint *o) { *o = clz(*o); }", 32),
    ] {
        let (words, said) = run_k(sandbox.write("k.cl", format!("#include \"large.h\"\n{text}")), "", 1);
        assert!(words == [expected] && !said.contains("warning"), "{text}: {words:?} {said}");
    }
    sandbox.write("k.cl", "#include \"large.h\"\nkernel void k(global uint *o) { *o = unused7(1); }");
    sandbox.refuses("build k.cl", &["large.h:9", "`missing` is called but never defined"]);
}
