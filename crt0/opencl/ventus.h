// Comes before every source, and declares what clang does not. A sub-group is a warp.

// clang declares a feature's functions only while its macro is defined, and the toolchain undefines those after this.
#ifdef __VENTUS_DECLARE_LACKING_FEATURES
#define __IMAGE_SUPPORT__ 1
#include <opencl-c.h>
#undef __IMAGE_SUPPORT__
#endif

// clang would warn of a pragma that enables one of these.
#pragma OPENCL EXTENSION cl_ext_float_atomics : begin
#pragma OPENCL EXTENSION cl_khr_subgroup_ballot : begin
#pragma OPENCL EXTENSION cl_khr_subgroup_extended_types : begin
#pragma OPENCL EXTENSION cl_khr_subgroup_non_uniform_vote : begin
#pragma OPENCL EXTENSION cl_khr_subgroup_shuffle : begin
#pragma OPENCL EXTENSION cl_khr_subgroup_shuffle_relative : begin

// clang would ignore this pragma without a word, and the results would be rounded in another way than was asked.
#pragma GCC poison SELECT_ROUNDING_MODE

#define __VENTUS_FUNCTION __attribute__((overloadable))
#define __VENTUS_QUERY __attribute__((overloadable, const))

// A program in OpenCL C 1.2 may use these names itself, so each is declared only for one that fails without it.
#ifdef __VENTUS_DECLARE_get_enqueued_local_size
size_t __VENTUS_QUERY get_enqueued_local_size(uint);
#endif
#ifdef __VENTUS_DECLARE_get_enqueued_num_sub_groups
uint __VENTUS_QUERY get_enqueued_num_sub_groups(void);
#endif
#ifdef __VENTUS_DECLARE_get_global_linear_id
size_t __VENTUS_QUERY get_global_linear_id(void);
#endif
#ifdef __VENTUS_DECLARE_get_local_linear_id
size_t __VENTUS_QUERY get_local_linear_id(void);
#endif
#ifdef __VENTUS_DECLARE_work_group_barrier
void __VENTUS_FUNCTION work_group_barrier(cl_mem_fence_flags);
#if __OPENCL_C_VERSION__ >= 200
void __VENTUS_FUNCTION work_group_barrier(cl_mem_fence_flags, memory_scope);
#endif
#endif

// The functions of cl_intel_subgroups.
#define __VENTUS_SHUFFLES(T) \
    T __VENTUS_FUNCTION intel_sub_group_shuffle(T, uint); \
    T __VENTUS_FUNCTION intel_sub_group_shuffle_xor(T, uint); \
    T __VENTUS_FUNCTION intel_sub_group_shuffle_down(T, T, uint); \
    T __VENTUS_FUNCTION intel_sub_group_shuffle_up(T, T, uint);
#define __VENTUS_VECTOR_SHUFFLES(T) \
    __VENTUS_SHUFFLES(T) __VENTUS_SHUFFLES(T##2) __VENTUS_SHUFFLES(T##3) __VENTUS_SHUFFLES(T##4) \
    __VENTUS_SHUFFLES(T##8) __VENTUS_SHUFFLES(T##16)
#define __VENTUS_BLOCK_ACCESSES(N) \
    uint##N __VENTUS_FUNCTION intel_sub_group_block_read##N(const __global uint *); \
    void __VENTUS_FUNCTION intel_sub_group_block_write##N(__global uint *, uint##N);

__VENTUS_VECTOR_SHUFFLES(int)
__VENTUS_VECTOR_SHUFFLES(uint)
__VENTUS_VECTOR_SHUFFLES(float)
__VENTUS_SHUFFLES(long)
__VENTUS_SHUFFLES(ulong)
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
__VENTUS_SHUFFLES(half)
__VENTUS_SHUFFLES(double)
#pragma OPENCL EXTENSION cl_khr_fp16 : disable
#if __OPENCL_C_VERSION__ < 120
#pragma OPENCL EXTENSION cl_khr_fp64 : disable
#endif
__VENTUS_BLOCK_ACCESSES()
__VENTUS_BLOCK_ACCESSES(2)
__VENTUS_BLOCK_ACCESSES(4)
__VENTUS_BLOCK_ACCESSES(8)
