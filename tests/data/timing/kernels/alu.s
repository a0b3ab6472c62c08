# Both ALUs: dependent chains, independent runs, and the two paths side by side.
    .include "common.inc"

begin alu
    li a1, 7
1:  add a1, a1, s5                  # a scalar chain
    slli a2, a1, 3
    xor a1, a1, a2
    srai a2, a1, 5
    sub a1, a1, a2
    lui a2, 0x12345                 # independent, and the first two read no register
    auipc zero, 0
    addi a3, s3, 1
    sltu a4, s3, s4
    ori a5, s5, 9
    vadd.vx v3, v3, a1              # a vector chain
    vsrl.vi v4, v3, 7
    vxor.vv v3, v3, v4
    vadd12.vi v3, v3, 1000
    vid.v v4                        # independent
    vmv.v.i v5, 11
    vmv.v.x v6, a2
    vrsub.vi v7, v2, 15
    vmsltu.vx v8, v2, a3
    vmax.vx v9, v2, a5
    vsub12.vi v10, v1, 300
    vadd.vv v4, v4, v5              # the paths in turn
    add a3, a3, a4
    vor.vv v6, v6, v7
    and a5, a5, a1
    vminu.vv v9, v9, v10
    vadd.vv v4, v4, v6
    vadd.vv v8, v8, v9
    vadd.vv v3, v3, v4
    vadd.vv v3, v3, v8
    repeat 1b
    finish
