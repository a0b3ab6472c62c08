# Operand collection. Registers four apart share a bank, and a register named twice is read twice.
    .include "common.inc"

begin banks
    .irp r, 4, 5, 6, 8, 9, 12, 16, 20
    vadd12.vi v\r, v1, \r
    .endr
    li x12, 3
    li x16, 5
    li x13, 7
1:  vadd.vv v10, v4, v5             # two banks
    vadd.vv v11, v4, v8             # one bank, twice
    vadd.vv v13, v4, v4             # one register, twice
    vmacc.vv v6, v4, v5             # three banks
    vmacc.vv v9, v4, v8             # two and one
    vmacc.vv v12, v4, v8            # one bank, three times
    vmacc.vv v16, v16, v16
    vmacc.vx v20, x12, v4           # a scalar bank and a vector bank
    add x14, x12, x13
    add x15, x12, x16
    add x17, x12, x12
    add x28, zero, x12              # x0 is read from bank 0 like any other
    vadd.vx v14, v8, x16            # both paths on one scalar bank
    add x29, x16, x12
    vadd.vx v15, v4, x12
    mul x30, x12, x16
    add x13, x14, x15
    vadd.vv v4, v10, v11
    vxor.vv v8, v14, v15
    repeat 1b
    .irp r, 6, 9, 12, 13, 16, 20
    vadd.vv v3, v3, v\r
    .endr
    vadd.vx v3, v3, x13
    finish
