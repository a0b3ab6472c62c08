# A grid of two or three dimensions. A group's running time depends on its position.
    .include "common.inc"

begin grid
    csrr a1, (CSR_GID_X)
    csrr a2, (CSR_GID_Y)
    csrr a3, (CSR_GID_Z)
    csrr t0, (CSR_KNL)
    lw t2, 12(t0)
    lw t3, 24(t0)
    divu a4, t2, t3                 # groups in x
    lw t2, 16(t0)
    lw t3, 28(t0)
    divu a5, t2, t3                 # groups in y
    mul t2, a3, a5
    add t2, t2, a2
    mul t2, t2, a4
    mul t2, t2, s4
    vadd.vx v1, v1, t2              # the groups' results follow one another, x fastest
    slli t2, a2, 3
    slli t3, a3, 4
    add s3, s3, t2
    add s3, s3, t3
1:  vsll.vi v4, v3, 1
    vadd.vx v4, v4, a1
    vadd.vx v3, v4, s3
    repeat 1b
    finish
