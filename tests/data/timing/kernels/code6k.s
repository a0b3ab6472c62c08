# A loop of 6 KiB without a jump: more than ventus-2026's I-cache holds.
    .include "common.inc"

begin code6k
    li a1, 0
    li a2, 0
1:  .rept 384
    addi a1, a1, 1
    vadd.vi v3, v3, 1
    xori a2, a2, 3
    vid.v v4
    .endr
    addi s3, s3, -1
    beqz s3, 2f
    j 1b
2:  vadd.vx v3, v3, a1
    finish
