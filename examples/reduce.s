# Each work-group adds up its part of the input through local memory, and writes one total.
#
#   __kernel void reduce(const __global int *input, __global int *totals)
#
# The local size must be a power of two, up to 256.

kernel reduce, local=1024
    mv s1, ra
    jal get_global_linear_id
    lw t0, 0(a0)
    vsll.vi v0, v0, 2
    vadd.vx v0, v0, t0
    vlw12.v v5, 0(v0)                   # this work-item's running sum

    jal get_local_linear_id
    vsll.vi v0, v0, 2
    vadd.vx v6, v0, s0                  # its word of local memory, which starts at s0

    csrr t0, CSR_KNL
    lw s2, KNL_LOCAL_SIZE(t0)
    slli s2, s2, 1                      # half the group, in bytes

halve:                                  # the lower half of the sums take in the upper half
    vsw12.v v5, 0(v6)
    barrier CLK_LOCAL_MEM_FENCE
    vmv.v.x v1, s2
    reconverge_at added
    vbgeu v0, v1, added
    vadd.vx v2, v6, s2
    vlw12.v v2, 0(v2)
    vadd.vv v5, v5, v2
added:
    join
    barrier CLK_LOCAL_MEM_FENCE
    srli s2, s2, 1
    li t0, 4
    bgeu s2, t0, halve

    vmv.v.i v1, 0                       # only work-item 0 writes
    reconverge_at written
    vbne v0, v1, written
    lw t0, 4(a0)
    csrr t1, CSR_GID_X
    slli t1, t1, 2
    add t0, t0, t1
    vmv.v.x v1, t0
    vsw12.v v5, 0(v1)
written:
    join
    jr s1
