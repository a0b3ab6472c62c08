# Groups that run for different times, for launches whose declared registers or local memory limit how many fit.
    .include "common.inc"

begin occupy
    csrr t0, (CSR_GID_X)
    li t2, 5
    mul t0, t0, t2
    andi t0, t0, 3
    addi t0, t0, 1
    mul s3, s3, t0
1:  vmul.vv v4, v3, v3
    vadd.vv v3, v3, v4
    vadd.vx v3, v3, s3
    repeat 1b
    finish
