# What all kernels share. Their arguments are (uint *work, uint *out, uint n).

    .equ CSR_TID, 0x800
    .equ CSR_NUMW, 0x801
    .equ CSR_NUMT, 0x802
    .equ CSR_KNL, 0x803
    .equ CSR_WID, 0x805
    .equ CSR_LDS, 0x806
    .equ CSR_GID_X, 0x808
    .equ CSR_GID_Y, 0x809
    .equ CSR_GID_Z, 0x80a

# Opens a kernel. Leaves s1 = work, s2 = out, s3 = n, s4 = work-items in a group, s5 = the warp's first global id,
# v1 = global id, v2 = lane, and the global id in v3 too, where the kernel builds its result.
    .macro begin name
    .text
    .globl \name
    .type \name, @function
\name:
    lw s1, 0(a0)
    lw s2, 4(a0)
    lw s3, 8(a0)
    csrr t0, (CSR_NUMW)
    csrr t1, (CSR_NUMT)
    mul s4, t0, t1
    csrr t0, (CSR_GID_X)
    mul s5, t0, s4
    csrr t0, (CSR_TID)
    add s5, s5, t0
    vid.v v2
    vadd.vx v1, v2, s5
    vadd.vx v3, v2, s5
    .endm

# Closes the body of a loop that runs n times.
    .macro repeat label
    addi s3, s3, -1
    bnez s3, \label
    .endm

# Names the join at which the next vector branch reconverges.
    .macro meet label
.Lmeet\@:
    auipc t1, %pcrel_hi(\label)
    setrpc zero, t1, %pcrel_lo(.Lmeet\@)
    .endm

# Stores v3 in out[global id] and returns.
    .macro finish
    vsll.vi v1, v1, 2
    vadd.vx v1, v1, s2
    vsw12.v v3, 0(v1)
    ret
    .endm
