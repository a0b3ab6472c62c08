# Local memory by pattern: one line, several lines, and two to eight lanes on one word. Each warp has 512 bytes.
    .include "common.inc"

begin local
    csrr a1, (CSR_LDS)
    csrr t0, (CSR_WID)
    slli t0, t0, 9
    add a1, a1, t0
    vsll.vi v4, v2, 2               # consecutive words
    vsll.vi v5, v2, 4               # every fourth word
    vand.vi v6, v4, -8              # two lanes to a word
    vand.vi v7, v4, -16             # four
    vand.vi v8, v4, 12              # a quarter of the lanes
    .irp r, 4, 5, 6, 7, 8
    vadd.vx v\r, v\r, a1
    .endr
    vsw12.v v1, 0(v5)
1:  vsw12.v v3, 0(v4)
    vlw12.v v10, 0(v4)
    vlw12.v v11, 0(v5)
    vadd.vv v3, v3, v10
    vadd.vv v3, v3, v11
    .irp r, 6, 7, 8
    vlw12.v v10, 0(v\r)
    vadd.vv v3, v3, v10
    .endr
    vsw12.v v3, 0(v5)
    lw t2, 16(a1)
    lw t3, 8(a0)                    # the D-cache answers in between
    vlbu12.v v10, 1(v4)
    add t2, t2, t3
    sw t2, 4(a1)
    vadd.vv v3, v3, v10
    repeat 1b
    finish
