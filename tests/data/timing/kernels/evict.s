# Dirty evictions one at a time: each warp changes n lines twice over, a whole line per access. They lie 1 KiB apart,
# so they fill an eighth of the sets of L1 and L2. The result ignores what was read, as in churn.
    .include "common.inc"

begin evict
    csrr t0, (CSR_NUMT)
    divu t0, s5, t0
    mul t0, t0, s3
    slli t0, t0, 10
    add t0, t0, s1
    vsll.vi v4, v2, 2
    vadd.vx v4, v4, t0
    li a2, 2
1:  vadd.vx v5, v4, zero
    mv a3, s3
2:  vlw12.v v6, 0(v5)
    vand.vi v6, v6, 0
    vadd.vv v3, v3, v6
    vadd.vx v3, v3, a3
    vsw12.v v3, 0(v5)
    vadd12.vi v5, v5, 1024
    addi a3, a3, -1
    bnez a3, 2b
    addi a2, a2, -1
    bnez a2, 1b
    finish
