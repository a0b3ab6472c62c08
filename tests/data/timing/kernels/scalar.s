# Scalar code alone: each warp fills an array of n words in global memory, sorts it by insertion, and sums its bytes.
    .include "common.inc"

begin scalar
    slli a1, s5, 4
    add a1, a1, s1                  # the warp's array
    slli a2, s3, 2
    add a2, a2, a1
    addi a3, s5, 77
    mv t2, a1
1:  slli t0, a3, 13
    xor a3, a3, t0
    srli t0, a3, 17
    xor a3, a3, t0
    sw a3, 0(t2)
    addi t2, t2, 4
    bne t2, a2, 1b
    addi t2, a1, 4
2:  lw a4, 0(t2)
    mv t3, t2
3:  lw a5, -4(t3)
    bge a4, a5, 4f
    sw a5, 0(t3)
    addi t3, t3, -4
    bne t3, a1, 3b
4:  sw a4, 0(t3)
    addi t2, t2, 4
    bltu t2, a2, 2b
5:  lb t0, 1(a1)
    lhu t2, 2(a1)
    slli a3, a3, 1
    add t0, t0, t2
    add a3, a3, t0
    addi a1, a1, 4
    blt a1, a2, 5b
    vadd.vx v3, v3, a3
    finish
