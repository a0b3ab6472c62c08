# The other kinds of access: unit-stride, strided and indexed, halves and bytes, and accesses under a partial mask.
    .include "common.inc"

begin vmem
    slli a1, s5, 5
    add a1, a1, s1                  # 32 bytes for each work-item
    li a2, 32
    vsll.vi v4, v2, 5
    vadd.vx v5, v4, a1
    vxor.vi v6, v2, 5
    vsll.vi v6, v6, 5
    vand.vi v7, v2, 3
    vmv.v.i v0, 0
1:  vsse32.v v3, (a1), a2
    vloxei32.v v10, (a1), v6
    vadd.vv v3, v3, v10
    vle32.v v11, (a1)
    vadd.vv v3, v3, v11
    vse32.v v3, (a1)
    vsb12.v v2, 5(v5)
    vsh12.v v3, 10(v5)
    vlse32.v v12, (a1), a2
    vlb12.v v13, 5(v5)
    vlhu12.v v14, 10(v5)
    vsoxei32.v v12, (a1), v6
    meet 2f
    vbne v7, v0, 2f
    vlw12.v v13, 8(v5)
    vsw12.v v13, 12(v5)
2:  join
    .irp r, 12, 13, 14
    vadd.vv v3, v3, v\r
    .endr
    repeat 1b
    finish
