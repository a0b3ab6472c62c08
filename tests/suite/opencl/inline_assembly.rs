//! Inline assembly, with upstream's constraints.

use super::everywhere::{check_everywhere, kernel_with};
use crate::support::has_compiler;
use crate::support::sandbox::Sandbox;

fn check(head: &str, body: &str, expected: impl Fn(u32) -> u32) {
    check_everywhere(&kernel_with(head, body), &(0..64).map(expected).collect::<Vec<_>>());
}

#[test]
fn operands_can_be_vectors_scalars_immediates_tied_and_named() {
    let head = "#define OPERATE(name, constraint, d, a, b) __asm__(#name \" %0, %1, %2\" : \"=vr\"(d) : \"vr\"(a), constraint(b))";
    let body = r#"uint a, b, s; uchar narrow; float f = l;
        OPERATE(vmul.vx, "r", a, l, n);
        OPERATE(vadd12.vi, "i", b, a, 1000);
        __asm__ volatile("addi %[sum], %[n], 4" : [sum] "=r"(s) : [n] "r"(n));
        __asm__("vfmacc.vv %0, %1, %1" : "+vr"(f) : "vr"(2.0f));
        __asm__("vmv.v.i %0, 1\n vadd.vv %0, %0, %1" : "=&vr"(a) : "vr"(a));
        __asm__("vadd12.vi %0, %1, %2" : "=vr"(narrow) : "vr"(l), "I"(250));
        __asm__("add %0, %z1, %z2" : "=r"(s) : "rJ"(s), "Jr"(0));
        __asm__ volatile("" ::: "memory");
        out[l] = a + b + s + (uint)f + narrow;"#;
    check(head, body, |l| (3 * l + 1) + (3 * l + 1000) + 7 + (l + 4) + (l + 250) % 256);
}

#[test]
fn a_scalar_operand_that_differs_between_lanes_is_served_for_each_value() {
    let body = r#"uint y; __asm__("mul %0, %1, %2" : "=r"(y) : "r"(l % 5), "r"(l / 8)); out[l] = y;"#;
    check("", body, |l| l % 5 * (l / 8));
}

#[test]
fn clobbers_labels_and_macros_work_inside_divergent_loops() {
    let head = r#"__asm__(".macro twice d, s\n vadd.vv \\d, \\s, \\s\n.endm");"#;
    let body = r#"uint x = l, kept = l * n;
        for (uint i = 0; i < l % 4; i++) {
            __asm__ volatile("li s1, 3\n.Lagain%=: twice v0, %0\n vadd.vi %0, v0, 1\n vmv.v.i v1, 0\n"
                             "addi s1, s1, -1\n bnez s1, .Lagain%=" : "+vr"(x) :: "v0", "v1", "s1", "memory");
            if (x & 8) __asm__ volatile(".rept 1100\n nop\n.endr");
        }
        out[l] = x + kept;"#;
    check(head, body, |l| (0..l % 4).fold(l, |x, _| 8 * x + 7) + 3 * l);
}

#[test]
fn operands_are_right_when_the_low_registers_are_full() {
    let each = |line: &dyn Fn(u32) -> String| (0..48).map(line).collect::<String>();
    let declarations = each(&|i| format!("uint x{i} = l + {i};\n"));
    let steps =
        each(&|i| format!("__asm__ volatile(\"vadd.vv %0, %0, %1\" : \"+vr\"(x{i}) : \"vr\"(x{}));\n", (i + 1) % 48));
    let body = format!(
        "{declarations}for (uint i = 0; i < n + l % 2; i++) {{\n{steps}}}\nout[l] = 0{};",
        each(&|i| format!(" ^ x{i}"))
    );
    check("", &body, |l| {
        let mut words: Vec<_> = (l..l + 48).collect();
        for step in 0..48 * (3 + l as usize % 2) {
            words[step % 48] += words[(step + 1) % 48];
        }
        words.into_iter().fold(0, |all, word| all ^ word)
    });
}

#[test]
fn a_vector_operand_has_consecutive_registers() {
    // With every element 1, each sum of sixteen products is 16.
    let body = r#"float4 d = (float4)(0, 1, 2, 3);
        __asm__ volatile("mma.m16n8k16.row.col.f32.f16.f16.f32 %0, %1, %2" : "+vr"(d) : "vr"((uint4)0x3c003c00), "vr"((uint2)0x3c003c00));
        out[l] = d.x + 100 * d.w;"#;
    check("", body, |_| 16 + 100 * 19);
}

#[test]
fn mistakes_are_reported_with_their_line() {
    if !has_compiler() {
        return;
    }
    let sandbox = Sandbox::new();
    for (statement, words) in [
        (r#""vnothing %0" : "=vr"(out[0])"#, "instruction"),
        (r#""vfadd.vv %0, %0, t0" : "+vr"(out[0])"#, "v0 to v31"),
        (r#""lw t0, %0" :: "m"(out[0])"#, "no constraint `m`"),
        (r#""" ::: "sp""#, "may not clobber `sp`"),
        (r#""" ::: "v32""#, "not `v32`"),
        (r#""" :: "i"(n)"#, "constant"),
        (r#""" : "=y"(n)"#, "constraint '=y'"),
    ] {
        sandbox.write("k.cl", kernel_with("", &format!("__asm__ volatile({statement});")));
        sandbox.refuses("build k.cl", &["k.cl:3", words]);
    }
}
