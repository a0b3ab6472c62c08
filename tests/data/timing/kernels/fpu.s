# Each part of the FPU alone, then together, so that they meet at the adder and at the one output.
    .include "common.inc"

begin fpu
    li a1, 0x3f000000               # 0.5
    li a2, 0x3fa00000               # 1.25
    vfcvt.f.x.v v4, v1
    vfcvt.f.xu.v v5, v2
    vmv.v.x v6, a2
    vmv.v.x v7, a1
1:  vfadd.vv v4, v4, v6             # one chain through every part
    vfmul.vf v4, v4, a1
    vfmacc.vv v4, v5, v7
    vfmax.vv v4, v4, v6
    vfsgnjn.vv v8, v4, v4
    vfcvt.rtz.x.f.v v8, v8
    vfcvt.f.x.v v8, v8
    vfmadd.vv v7, v6, v5            # independent, the slowest first
    vfmul.vv v9, v5, v6
    vfsub.vv v10, v5, v6
    vmflt.vv v11, v5, v6
    vfclass.v v12, v5
    vfcvt.x.f.v v13, v6
    vfcvt.f.x.v v14, v2
    vfnmsac.vf v9, a1, v6           # a fused operation reaches the adder with a later add
    vfmsub.vf v10, a2, v5
    vfrsub.vf v15, v5, a2
    vfadd.vf v16, v5, a1
    vfmin.vf v17, v5, a2
    vfsgnjx.vv v18, v6, v8
    .irp r, 7, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18
    vadd.vv v3, v3, v\r
    .endr
    vmv.v.x v7, a1
    repeat 1b
    finish
