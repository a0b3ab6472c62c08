# Replacement. Each warp goes round five lines of one L1 set, 32 KiB apart, and changes two of them.
    .include "common.inc"

begin victim
    vsll.vi v4, v1, 2
    vadd.vx v4, v4, s1
    li a1, 0x8000
    vadd.vx v5, v4, a1
    vadd.vx v6, v5, a1
    vadd.vx v7, v6, a1
    vadd.vx v8, v7, a1
1:  .irp r, 4, 5, 4, 6, 5
    vlw12.v v10, 0(v\r)
    vadd.vv v3, v3, v10
    .endr
    vsw12.v v3, 0(v5)
    .irp r, 7, 4, 8, 6
    vlw12.v v10, 0(v\r)
    vadd.vv v3, v3, v10
    .endr
    vsw12.v v3, 0(v6)
    vadd.vx v3, v3, s3
    repeat 1b
    finish
