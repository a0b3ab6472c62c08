# fence behind misses, hits, stores and nothing, followed by accesses and by other work.
    .include "common.inc"

begin fence_order
    vsll.vi v4, v1, 2
    vadd.vx v4, v4, s1
    li a1, 0x2080
1:  vsw12.v v3, 0(v4)               # a write miss
    fence
    vlw12.v v5, 0(v4)               # a read miss
    fence
    addi a2, s3, 1                  # not held up
    lw a3, 8(a0)
    fence
    vadd.vx v5, v5, a2
    vsw12.v v5, 0(v4)               # a write hit
    fence
    fence
    vlw12.v v6, 0(v4)
    vadd.vx v6, v6, a3
    vadd.vv v3, v3, v6
    fence                           # nothing is outstanding
    vadd.vx v4, v4, a1
    repeat 1b
    finish
