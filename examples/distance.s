# Each pixel of an image gets its distance from the origin, times a scale. The launch has two dimensions and an offset.
#
#   __kernel void distance(__global float *image, float scale)

kernel distance
    mv s1, ra
    vmv.v.i v0, 0
    jal get_global_id
    vfcvt.f.xu.v v5, v0                 # x; the work-item functions leave v5 and above alone
    vmv.v.i v0, 1
    jal get_global_id
    vfcvt.f.xu.v v6, v0                 # y

    vfmul.vv v5, v5, v5
    vfmacc.vv v5, v6, v6                # x * x + y * y
    vfsqrt.v v5, v5
    lw t0, 4(a0)                        # a float argument lives in an x register
    vfmul.vf v5, v5, t0

    jal get_global_linear_id            # counts from 0, whatever the offset
    lw t0, 0(a0)
    vsll.vi v0, v0, 2
    vadd.vx v0, v0, t0
    vsw12.v v5, 0(v0)
    jr s1
