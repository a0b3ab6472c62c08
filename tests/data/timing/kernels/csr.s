# The CSR unit: reads, writes, vsetvli and setrpc, while other warps arrive.
    .include "common.inc"

begin csr
    li s6, 0
    vfcvt.f.x.v v4, v1
    li a1, 0x3e99999a               # 0.3
    vfmul.vf v4, v4, a1
1:  csrr t2, (CSR_WID)
    csrr t3, (CSR_NUMT)
    csrr t4, (CSR_GID_X)
    csrr t5, (CSR_TID)
    andi t0, s3, 3
    csrw frm, t0
    vfcvt.x.f.v v5, v4              # rounds as just set
    csrrwi t6, frm, 0
    csrrsi a2, frm, 1
    csrrci a3, frm, 1
    li t0, 32
    vsetvli a4, t0, e32, m1, ta, ma
    setrpc a5, s3, 40
    .irp r, t2, t3, t4, t5, t6, a2, a3, a4, a5
    add s6, s6, \r
    .endr
    vadd.vv v3, v3, v5
    repeat 1b
    vadd.vx v3, v3, s6
    finish
