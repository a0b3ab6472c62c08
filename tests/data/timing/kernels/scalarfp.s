# Scalar floating point, which takes the vector path and the scalar writeback port.
    .include "common.inc"

begin scalarfp
    li a1, 0x3f000000               # 0.5
    li a2, 0x40400000               # 3
    fcvt.s.w a3, s5
    li s6, 0
1:  fadd.s a3, a3, a2
    fmul.s a3, a3, a1
    fmadd.s a4, a3, a3, a2
    fsqrt.s a4, a4
    fdiv.s a5, a4, a2
    fnmsub.s a6, a1, a2, a3         # independent, and ALU results among them
    fsub.s a7, a2, a3
    addi s6, s6, 1
    flt.s t2, a3, a2
    fmin.s t3, a3, a2
    xori t0, s3, 5
    fsgnjn.s t4, a3, a3
    fclass.s t5, a3
    fcvt.w.s t6, a3
    .irp r, a5, a6, a7, t2, t3, t4, t5, t6
    add s6, s6, \r
    .endr
    repeat 1b
    vadd.vx v3, v3, s6
    finish
