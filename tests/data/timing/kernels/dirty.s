# As sweep, but each line is changed after it is read, so that victims are dirty in L1 and then in L2.
    .include "common.inc"

begin dirty
    mul t0, s5, s3
    vadd.vx v4, v2, t0
    vsll.vi v4, v4, 7
    vadd.vx v4, v4, s1
    csrr a1, (CSR_NUMT)
    slli a1, a1, 7
    li a2, 2
1:  vadd.vx v5, v4, zero
    mv a3, s3
2:  vlw12.v v6, 0(v5)
    vadd.vv v3, v3, v6
    vadd.vx v3, v3, a3
    vsw12.v v3, 0(v5)
    vadd.vx v5, v5, a1
    addi a3, a3, -1
    bnez a3, 2b
    addi a2, a2, -1
    bnez a2, 1b
    finish
