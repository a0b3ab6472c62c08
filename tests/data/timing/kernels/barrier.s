# Barriers that warps reach at different times, back to back, and around an exchange through local memory.
    .include "common.inc"

begin barriers
    csrr a1, (CSR_LDS)
    csrr a2, (CSR_TID)
    vadd.vx v4, v2, a2
    vrsub.vx v5, v4, s4             # the work-item at the other end of the group
    vsll.vi v4, v4, 2
    vsll.vi v5, v5, 2
    vadd.vx v4, v4, a1
    vadd.vx v5, v5, a1
1:  csrr t2, (CSR_WID)
    add t2, t2, s3
    andi t2, t2, 3
2:  vadd.vi v3, v3, 1               # a different warp is last each time
    addi t2, t2, -1
    bgez t2, 2b
    vsw12.v v3, 0(v4)
    barrier 1
    vlw12.v v6, -4(v5)
    vadd.vv v3, v3, v6
    barrier 1
    barrier 3
    repeat 1b
    finish
