//! The macros that tell a program what it may use.

use super::Program;
use crate::support::has_compiler;

/// Each with a statement that needs it.
const EXTENSIONS: [(&str, &str); 8] = [
    ("cl_khr_int64_base_atomics", "atom_add(out, 1)"),
    ("cl_khr_int64_extended_atomics", "atom_max(out, 1)"),
    ("cl_khr_subgroup_shuffle", "*out += sub_group_shuffle(1, 0)"),
    ("cl_khr_subgroup_shuffle_relative", "*out += sub_group_shuffle_up(1, 0)"),
    ("cl_khr_subgroup_ballot", "*out += sub_group_ballot(1).x"),
    ("cl_khr_subgroup_non_uniform_vote", "*out += sub_group_elect()"),
    ("cl_khr_subgroup_extended_types", "*out += sizeof sub_group_reduce_add((char)1)"),
    ("cl_intel_subgroups", "*out += intel_sub_group_shuffle(1, 0)"),
];
/// Likewise for those that need OpenCL C 2.0 or 3.0.
const FEATURES: [(&str, &str); 11] = [
    ("cl_khr_subgroups", "*out += sub_group_reduce_add(1)"),
    ("__opencl_c_generic_address_space", "long *generic_pointer = out; *generic_pointer += ctz(2)"),
    ("__opencl_c_program_scope_global_variables", "static global int variable; *out += ++variable"),
    ("__opencl_c_work_group_collective_functions", "*out += work_group_reduce_add(1)"),
    ("__opencl_c_atomic_order_acq_rel", "atomic_work_item_fence(1, memory_order_acq_rel, memory_scope_work_item)"),
    ("__opencl_c_atomic_order_seq_cst", "atomic_work_item_fence(1, memory_order_seq_cst, memory_scope_work_group)"),
    ("__opencl_c_atomic_scope_device", "sub_group_barrier(1, memory_scope_device)"),
    ("__opencl_c_atomic_scope_all_devices", "work_group_barrier(1, memory_scope_all_svm_devices)"),
    ("cl_ext_float_atomics", "atomic_fetch_add((atomic_float *)(out + 1), 0.f)"),
    ("__opencl_c_ext_fp32_global_atomic_min_max", "atomic_fetch_min((global atomic_float *)(out + 1), 0.f)"),
    ("__opencl_c_ext_fp64_global_atomic_add", "atomic_fetch_add((global atomic_double *)(out + 1), 0.)"),
];
const ABSENT: [&str; 7] = [
    "__opencl_c_images",
    "__opencl_c_pipes",
    "__opencl_c_device_enqueue",
    "__opencl_c_ext_fp16_global_atomic_add",
    "cl_khr_subgroup_non_uniform_arithmetic",
    "cl_khr_subgroup_clustered_reduce",
    "cl_khr_subgroup_rotate",
];

#[test]
fn each_version_defines_the_macros_of_what_it_can_do_and_no_others() {
    if !has_compiler() {
        return;
    }
    for (version, has_features) in [("1.2", false), ("2.0", true), ("3.0", true)] {
        let (features, lacking) = FEATURES.split_at(if has_features { FEATURES.len() } else { 0 });
        let mut body = String::new();
        for (name, statement) in EXTENSIONS.iter().chain(features) {
            if name.starts_with("cl_") {
                body += &format!("#pragma OPENCL EXTENSION {name} : enable\n");
            }
            body += &format!("#if {name} != 1\n#error {name}\n#endif\n{statement};\n");
        }
        for name in lacking.iter().map(|feature| feature.0).chain(ABSENT) {
            body += &format!("#ifdef {name}\n#error {name}\n#endif\n");
        }
        let program = Program::new(
            &format!("kernel void k(global long *out) {{\n{body}}}"),
            &format!("-cl-std=CL{version} -Werror"),
        );
        assert_eq!(program.run(2, "--global 1"), [if has_features { 11 } else { 7 }, 0], "{version}");
    }
}
