# All lanes read one word of local memory, which has no broadcast. The warps take turns, because the RTL loses
# answers when many do this at once.
    .include "common.inc"

begin broadcast
    csrr a1, (CSR_LDS)
    csrr a2, (CSR_WID)
    csrr a3, (CSR_NUMW)
    vmv.v.x v4, a1
1:  li t2, 0
2:  bne t2, a2, 3f
    add t0, s5, s3
    sw t0, 0(a1)
    vlw12.v v5, 0(v4)
    vadd.vv v3, v3, v5
3:  barrier 1
    addi t2, t2, 1
    bne t2, a3, 2b
    repeat 1b
    finish
