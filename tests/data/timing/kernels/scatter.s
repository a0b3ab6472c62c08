# Write misses: whole lines, the same line twice, and one word of many lines. They fill the write entries.
    .include "common.inc"

begin scatter
    vsll.vi v4, v1, 2
    vadd.vx v4, v4, s1
    vsll.vi v5, v1, 6
    li t0, 0x100000
    add t0, t0, s1
    vadd.vx v5, v5, t0
    li a1, 0x2000
1:  vsw12.v v3, 0(v4)
    vadd.vx v3, v3, s3
    vsw12.v v3, 0(v4)
    vsw12.v v3, 0(v5)
    vadd.vx v4, v4, a1
    vadd.vi v5, v5, 4
    repeat 1b
    vsub.vx v4, v4, a1
    vlw12.v v6, 0(v4)
    vlw12.v v7, -4(v5)
    vadd.vv v3, v3, v6
    vadd.vv v3, v3, v7
    finish
