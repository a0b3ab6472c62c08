// Comes before every source, so that the work-item and sub-group functions of OpenCL C 2.0 need no flag or pragma.
// A sub-group is a warp.

#define __VENTUS_FUNCTION __attribute__((overloadable))
#define __VENTUS_QUERY __attribute__((overloadable, const))

size_t __VENTUS_QUERY get_enqueued_local_size(uint);
size_t __VENTUS_QUERY get_global_linear_id(void);
size_t __VENTUS_QUERY get_local_linear_id(void);
uint __VENTUS_QUERY get_sub_group_id(void);
uint __VENTUS_QUERY get_sub_group_local_id(void);
uint __VENTUS_QUERY get_sub_group_size(void);
uint __VENTUS_QUERY get_max_sub_group_size(void);
uint __VENTUS_QUERY get_num_sub_groups(void);
uint __VENTUS_QUERY get_enqueued_num_sub_groups(void);

void __VENTUS_FUNCTION work_group_barrier(cl_mem_fence_flags);
void __VENTUS_FUNCTION sub_group_barrier(cl_mem_fence_flags);
#if __OPENCL_C_VERSION__ >= 200
void __VENTUS_FUNCTION work_group_barrier(cl_mem_fence_flags, memory_scope);
void __VENTUS_FUNCTION sub_group_barrier(cl_mem_fence_flags, memory_scope);
#endif

int __VENTUS_FUNCTION sub_group_any(int);
int __VENTUS_FUNCTION sub_group_all(int);

#define __VENTUS_SHUFFLES(T) \
    T __VENTUS_FUNCTION intel_sub_group_shuffle(T, uint); \
    T __VENTUS_FUNCTION intel_sub_group_shuffle_xor(T, uint); \
    T __VENTUS_FUNCTION intel_sub_group_shuffle_down(T, T, uint); \
    T __VENTUS_FUNCTION intel_sub_group_shuffle_up(T, T, uint);
#define __VENTUS_VECTOR_SHUFFLES(T) \
    __VENTUS_SHUFFLES(T##2) __VENTUS_SHUFFLES(T##3) __VENTUS_SHUFFLES(T##4) \
    __VENTUS_SHUFFLES(T##8) __VENTUS_SHUFFLES(T##16)
#define __VENTUS_COLLECTIVES(T, OPERATION) \
    T __VENTUS_FUNCTION sub_group_reduce_##OPERATION(T); \
    T __VENTUS_FUNCTION sub_group_scan_inclusive_##OPERATION(T); \
    T __VENTUS_FUNCTION sub_group_scan_exclusive_##OPERATION(T);
#define __VENTUS_SUB_GROUP(T) \
    T __VENTUS_FUNCTION sub_group_broadcast(T, uint); \
    __VENTUS_SHUFFLES(T) __VENTUS_COLLECTIVES(T, add) __VENTUS_COLLECTIVES(T, min) __VENTUS_COLLECTIVES(T, max)

__VENTUS_SUB_GROUP(int)
__VENTUS_SUB_GROUP(uint)
__VENTUS_SUB_GROUP(long)
__VENTUS_SUB_GROUP(ulong)
__VENTUS_SUB_GROUP(float)
#if __OPENCL_C_VERSION__ >= 120
__VENTUS_SUB_GROUP(double)
#endif
__VENTUS_VECTOR_SHUFFLES(int)
__VENTUS_VECTOR_SHUFFLES(uint)
__VENTUS_VECTOR_SHUFFLES(float)
