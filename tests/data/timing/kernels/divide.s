# Integer division by operand: every length of quotient, each early exit, and idle lanes.
    .include "common.inc"

begin divide
    li a1, 0x6b8b4567
    li a4, 0x80000000
    vadd.vi v4, v2, 2
    vmv.v.x v5, a1
    vmv.v.i v9, 0
    vmv.v.x v10, a4
    vmv.v.i v11, -1
1:  slli t2, s3, 2
    add t2, t2, s3
    srl a2, a1, t2                  # a shorter dividend each time
    li t3, 7
    divu a3, a2, t3
    neg t4, a2
    rem t4, t4, t3
    add a3, a3, t4
    div t4, t3, a1                  # dividend below divisor
    add a3, a3, t4
    remu t4, a2, zero               # zero divisor
    add a3, a3, t4
    vadd.vx v3, v3, a3
    vsrl.vv v6, v5, v2              # lanes differ, so each pass has its own length
    vsrl.vx v6, v6, s3
    vdivu.vv v7, v6, v4
    vrsub.vi v6, v6, 0
    vrem.vv v8, v6, v4
    vadd.vv v3, v3, v7
    vadd.vv v3, v3, v8
    vdiv.vv v7, v1, v9              # zero divisor
    vdiv.vv v8, v10, v11            # overflow
    vremu.vv v12, v2, v5            # dividend below divisor
    vadd.vv v3, v3, v7
    vadd.vv v3, v3, v8
    vadd.vv v3, v3, v12
    vmv.v.x v6, s3
    vadd.vv v6, v6, v6
    meet 2f
    vbgeu v2, v6, 3f                # the low lanes, then the rest
    vdiv.vv v7, v1, v9
    j 2f
3:  vdivu.vx v7, v3, a1
2:  join
    vadd.vv v3, v3, v7
    repeat 1b
    finish
