//! What libraries and generators write beyond plain OpenCL C is honoured or refused.

use crate::support::sandbox::Sandbox;
use crate::support::{MODES, has_compiler};

/// The words that one work-item of the kernel `k` writes. They must be the same in both modes, with no warning.
#[track_caller]
fn results(source: &str, flags: &str, count: usize) -> Vec<u32> {
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", source);
    let [first, second] = MODES.map(|mode| {
        let launch = format!("--kernel k --mode {mode} --global 1 --arg out:out.bin:u32:{count}");
        let ran = sandbox.succeeds(&format!("run k.cl {flags} {launch}"));
        assert!(!(ran.stdout + &ran.stderr).contains("warning"), "{flags}: {}", ran.stderr);
        sandbox.words("out.bin")
    });
    assert_eq!(first, second, "{flags}");
    first
}

#[test]
fn a_kernel_with_images_does_not_make_its_neighbours_believe_in_them() {
    if !has_compiler() {
        return;
    }
    let source = "kernel void other(ACCESS image2d_t plane, write_only image3d_t volume) {
            write_imagef(volume, (int4)0, read_imagef(plane, (int2)0));
        }
        kernel void k(global uint *o) {
        #if defined __opencl_c_images || defined cl_khr_3d_image_writes || defined __opencl_c_pipes
            o[0] = 1;
        #endif
            o[1] = __OPENCL_VERSION__ + clz(o[1]);
        }";
    for (standard, access) in [("1.2", "read_only"), ("2.0", "read_write"), ("3.0", "read_write")] {
        assert_eq!(results(source, &format!("-cl-std=CL{standard} -DACCESS={access}"), 2), [0, 332]);
    }
}

#[test]
fn clangs_own_names_for_math_functions_reach_the_built_in_ones() {
    if !has_compiler() {
        return;
    }
    let source = "float __attribute__((overloadable)) exp(float x) { return __builtin_expf(x); }
        kernel void k(global uint *o) {
            float x = o[0] + 1.5f;
            int n = o[0] + 3;
            float all[] = {exp(x), __builtin_log10(x), __builtin_powf(x, x), __builtin_powif(x, n),
                __builtin_ldexpf(x, n), __builtin_elementwise_sin((float4)x).z, __builtin_constant_p(x) + 1};
            for (int i = 0; i < 7; i++) o[i] = as_uint(all[i]);
        }";
    let x = 1.5f32;
    for level in ["-O0", "-O2"] {
        let expected = [x.exp(), x.log10(), x.powf(x), x.powi(3), 8.0 * x, x.sin(), 1.0];
        for (found, expected) in results(source, level, expected.len()).into_iter().zip(expected) {
            assert!(found.abs_diff(expected.to_bits()) <= 4, "{level}: {} is not {expected}", f32::from_bits(found));
        }
    }
}

#[test]
fn macros_mean_the_same_in_a_source_with_inline_assembly() {
    if !has_compiler() {
        return;
    }
    let source = "#define STEP 2
        kernel void k(global uint *o) {
            uint x = 1, own = 10;
        #define own (own + 1)
        #pragma unroll STEP * TIMES
            for (int i = 0; i < 4; i++) __asm__(\"vadd.vv %0, %1, %1\" : \"=vr\"(x) : \"vr\"(x));
            o[0] = x + own;
        }";
    assert_eq!(results(source, "-DTIMES=2", 1), [27]);
}

#[test]
fn what_is_honoured_draws_no_warning_and_what_is_not_does_not_pass() {
    if !has_compiler() {
        return;
    }
    let source = "#pragma OPENCL EXTENSION cl_khr_subgroups : enable
        #pragma OPENCL EXTENSION cl_khr_fp16 : enable
        #pragma OPENCL EXTENSION cl_khr_fp64 : enable
        kernel void k(global uint *o) {
            global uint *p __attribute__((endian(host))) = o;
            p[0] = sizeof intel_sub_group_shuffle(1.0h, 0) + intel_sub_group_shuffle_down(3.0h, 5.0h, 0);
            p[1] = intel_sub_group_shuffle(7.0, 0);
        }";
    for standard in ["1.1", "1.2", "3.0"] {
        assert_eq!(results(source, &format!("-Werror -cl-std=CL{standard}"), 2), [5, 7]);
    }
    let sandbox = Sandbox::new();
    for (line, flags, fragment) in [
        ("#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable", "-Werror", "cl_khr_3d_image_writes"),
        ("#pragma OPENCL SELECT_ROUNDING_MODE rtz", "-O2", "SELECT_ROUNDING_MODE"),
        ("__attribute__((num_simd_work_items(4)))", "-Werror", "num_simd_work_items"),
        ("global int n; __attribute__((constructor)) void start(void) { n = 1; }", "-cl-std=CL2.0", "`start`"),
    ] {
        sandbox.write("k.cl", format!("\n{line}\nkernel void k(global int *o) {{ *o = 1; }}"));
        sandbox.refuses(&format!("build k.cl {flags}"), &["k.cl:2", fragment]);
    }
}
