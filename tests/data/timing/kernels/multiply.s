# The integer multiplier: scalar and vector, low and high halves, and multiply-adds.
    .include "common.inc"

begin multiply
    li a1, 0x9e3779b1
    addi a2, s5, 3
    vadd.vi v4, v1, 5
    vadd.vi v8, v2, 1
1:  mul a2, a2, a1                  # chains
    mulhu a3, a2, a1
    vmul.vx v4, v4, a1
    vmulhu.vv v5, v4, v4
    vmacc.vx v3, a3, v5
    vmul.vv v6, v4, v2              # back to back, scalar and vector mixed
    mulh a4, a2, a1
    vmulh.vx v7, v4, a1
    mul a5, a1, a1
    vnmsac.vv v8, v4, v2
    addi a2, a2, 1                  # ALU results that take the ports first
    vadd.vi v4, v4, 1
    vmadd.vv v6, v7, v8
    vnmsub.vx v6, a4, v5
    vxor.vv v3, v3, v6
    repeat 1b
    finish
