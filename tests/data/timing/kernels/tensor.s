# vftta in a chain, back to back, and against other units. Operands are small integers, so every sum is exact.
    .include "common.inc"

begin tensor
    vand.vi v4, v1, 3
    vfcvt.f.x.v v4, v4
    vand.vi v5, v2, 7
    vfcvt.f.x.v v5, v5
    .irp r, 8, 9, 10, 11
    vmv.v.i v\r, 0
    .endr
1:  vftta.vv v8, v4, v5
    vftta.vv v8, v5, v4
    vftta.vv v9, v4, v4
    vftta.vv v10, v5, v5
    vftta.vv v11, v4, v5
    vfmul.vv v12, v4, v5
    vmul.vv v13, v2, v2
    vid.v v14
    vadd.vv v3, v3, v13
    vadd.vv v3, v3, v12
    repeat 1b
    vsrl.vi v4, v2, 4               # only the lower 16 lanes hold the tile
    vadd.vi v4, v4, -1
    .irp r, 8, 9, 10, 11
    vand.vv v\r, v\r, v4
    vadd.vv v3, v3, v\r
    .endr
    finish
