# sum[i] = a[i] + b[i], one work-item for each element.
#
#   __kernel void vecadd(const __global float *a, const __global float *b, __global float *sum)
#
# A warp runs each instruction once. Its x registers are shared by all its work-items; each has its own lane of the
# v registers.

kernel vecadd
    mv s1, ra
    vmv.v.i v0, 0
    jal get_global_id                   # v0 = get_global_id(0)
    vsll.vi v0, v0, 2                   # as a byte offset

    lw t0, 0(a0)                        # a0 points at the arguments
    lw t1, 4(a0)
    lw t2, 8(a0)
    vadd.vx v1, v0, t0
    vadd.vx v2, v0, t1
    vadd.vx v3, v0, t2

    vlw12.v v1, 0(v1)                   # each lane loads from its own address
    vlw12.v v2, 0(v2)
    vfadd.vv v1, v1, v2
    vsw12.v v1, 0(v3)
    jr s1
