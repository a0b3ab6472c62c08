# More misses than MSHRs, more readers of one missing line than targets, and hits that arrive behind both.
    .include "common.inc"

begin mshr
    vsll.vi v4, v1, 5               # four lanes to a line
    vadd.vx v4, v4, s1
    vsll.vi v5, v2, 2               # the same line in every warp
    li t0, 0x200000
    add t0, t0, s1
    vadd.vx v5, v5, t0
    li a1, 0x8080
1:  vlw12.v v10, 0(v4)
    lw a2, 8(a0)
    vlw12.v v11, 0(v5)
    vlw12.v v12, 0(v5)
    vlw12.v v13, 0(v5)
    vlw12.v v14, 128(v5)
    vlw12.v v15, 4(v4)
    vadd.vx v4, v4, a1
    vadd12.vi v5, v5, 256
    .irp r, 10, 11, 12, 13, 14, 15
    vadd.vv v3, v3, v\r
    .endr
    vadd.vx v3, v3, a2
    repeat 1b
    finish
