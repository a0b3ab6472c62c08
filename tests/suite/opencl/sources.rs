//! Sources and flags as people give them, and what is said when they are wrong.

use std::process::Command;

use crate::support::sandbox::{Sandbox, assert_has};
use crate::support::{bytes, has_compiler, project_file};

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
        sandbox.write("out.bin", "").succeeds(&format!("run {file} {FILL}"));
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
        ("kernel void k(global long *x) {\natom_add(x, 1L); }", "", &["atomics only of 32 bits"]),
        ("kernel void k(global half *x) {\nx[0] = 1; }", "", &["no arithmetic on half"]),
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
fn an_endless_kernel_builds_and_is_stopped() {
    if !has_compiler() {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox
        .write("k.cl", "kernel void k(volatile global int *x) { if (get_global_id(0) & 1) while (1) x[1]; x[0] = 1; }");
    assert_eq!(sandbox.report("k.cl --global 4 --arg zero:8", 3)["findings"][0]["kind"], "hang");
}
