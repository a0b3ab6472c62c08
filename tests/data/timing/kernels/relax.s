# Step n of a chain. It reads what other groups wrote in the step before, from one of two arrays, and writes the other.
    .include "common.inc"

begin relax
    andi t0, s3, 1
    slli t0, t0, 16
    add a1, s1, t0                  # source
    lui t2, 16
    xor a2, a1, t2                  # destination
    csrr t0, (CSR_KNL)
    lw a3, 12(t0)
    addi a3, a3, -1                 # the global size is a power of two
    .irp distance, 0, 1, 37, 100
    vadd12.vi v4, v1, \distance
    vand.vx v4, v4, a3
    vsll.vi v4, v4, 2
    vadd.vx v4, v4, a1
    vlw12.v v5, 0(v4)
    vadd.vv v3, v3, v5
    .endr
    vsll.vi v4, v1, 2
    vadd.vx v4, v4, a2
    vsw12.v v3, 0(v4)
    finish
