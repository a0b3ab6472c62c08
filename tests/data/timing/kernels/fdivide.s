# Float division and square root by operand: normal, subnormal, zero, infinite, negative, and idle lanes.
    .include "common.inc"

begin fdivide
    li a1, 0x40400000               # 3
    li a2, 0x7f800000               # infinity
    li a3, 0x00012345               # a subnormal
    li a4, 0x0d000000               # tiny, so that quotients with subnormals are normal
    vadd.vi v4, v1, 1
    vfcvt.f.x.v v4, v4
    vmv.v.i v5, 0
    vadd.vx v6, v2, a3
    vfsgnjn.vv v7, v4, v4
    vsrl.vi v8, v2, 3               # zero in the first eight lanes only
    vfcvt.f.x.v v8, v8
1:  vfdiv.vf v10, v4, a1
    vfsqrt.v v11, v10
    vfdiv.vf v12, v6, a4
    vfdiv.vv v13, v4, v5
    vfdiv.vf v14, v4, a2
    vfsqrt.v v15, v7
    vfsqrt.v v16, v6
    vfrdiv.vf v17, v8, a1
    vfsqrt.v v18, v8
    vfclass.v v15, v15
    fdiv.s t2, a3, a4
    fsqrt.s t3, a2
    add t2, t2, t3
    vadd.vx v3, v3, t2
    vmv.v.x v9, s3
    meet 2f
    vbgeu v2, v9, 3f
    vfsqrt.v v19, v5                # a special operand, with idle lanes beside it
    j 2f
3:  vfdiv.vv v19, v5, v4
2:  join
    .irp r, 11, 12, 13, 14, 15, 16, 17, 18, 19
    vadd.vv v3, v3, v\r
    .endr
    repeat 1b
    finish
