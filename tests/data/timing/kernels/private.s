# Private memory: spills at one offset, then an array that each lane indexes differently.
    .include "common.inc"

begin private
    vmv.v.i v4, 0
    .irp offset, 0, 4, 8, 12, 16, 20, 24, 28
    vadd.vi v3, v3, 3
    vsw.v v3, \offset(v4)
    .endr
1:  vlw.v v5, 4(v4)
    vlw.v v6, 24(v4)
    vadd.vv v5, v5, v6
    vsw.v v5, 4(v4)
    vadd.vx v7, v2, s3
    vand.vi v7, v7, 7
    vsll.vi v7, v7, 2
    vlw.v v8, 0(v7)                 # eight lines
    vadd.vv v3, v3, v8
    vsw.v v3, 0(v7)
    vlbu.v v9, 9(v4)
    vlh.v v10, 14(v4)
    vadd.vv v3, v3, v9
    vadd.vv v3, v3, v10
    repeat 1b
    finish
