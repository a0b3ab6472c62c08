# Results of different units that are ready in the same cycle, on both writeback ports.
    .include "common.inc"

begin writeback
    vfcvt.f.x.v v4, v1
    vadd.vi v5, v2, 1
    vmv.v.x v6, a0
    li a1, 3
1:  vdivu.vx v10, v5, a1            # the slowest first
    vlw12.v v11, 8(v6)
    vfmadd.vv v4, v2, v2
    vmul.vv v12, v5, v5
    vfmax.vv v13, v4, v4
    vid.v v14
    vmv.v.i v15, 1
    vmv.v.i v16, 2
    vid.v v17
    divu a2, s4, a1
    lw a3, 8(a0)
    mul a4, a1, s4
    fcvt.s.w a5, a1
    lui a6, 1
    csrr a7, (CSR_NUMW)
    lui t2, 2
    lui t3, 3
    .irp r, 10, 11, 12, 14, 15, 16, 17
    vadd.vv v3, v3, v\r
    .endr
    add a2, a2, a3
    add a4, a4, a5
    add a2, a2, a4
    vadd.vx v3, v3, a2
    vfcvt.f.x.v v4, v5
    repeat 1b
    finish
