# Every warp starts here, with only its pc, its CSRs and its mask set. The kernel is called with
#   a0  its argument buffer
#   sp  the warp's stack in local memory, which grows up
#   s0  the group's static local memory, after all the stacks
#   tp  0, the start of each work-item's private memory
# and returns through ra.

# The last group in a dimension has only what is left of the global size. The metadata block is at t0.
.macro shrink_to_global_size size, dimension
    csrr t4, (CSR_GID_X + \dimension)
    lw t5, KNL_GLOBAL_SIZE + 4 * \dimension(t0)
    mul t4, t4, \size
    sub t5, t5, t4
    bgeu t5, \size, 1f
    mv \size, t5
1:
.endm

.section .ventus.start, "ax"
.weak _start                            # a program may bring its own
.type _start, @function
_start:
__ventus_emu_start:
    la gp, __global_pointer$

    # Spike needs its vector and float units switched on, and somewhere to trap to. The RTL ignores all of it.
    li t0, 32
    vsetvli t0, t0, e32, m1, ta, ma
    li t0, 1 << 13
    csrs mstatus, t0
    la t0, .Lstop_spike
    csrw mtvec, t0

    # The RTL keeps the rounding mode of the slot's previous warp.
    csrwi frm, 0

    csrr t0, CSR_LDS
    csrr t1, CSR_WID
    csrr t2, CSR_NUMW
    li t3, STACK_BYTES_PER_WARP
    mul t1, t1, t3
    mul t2, t2, t3
    add sp, t0, t1
    add s0, t0, t2
    li tp, 0

    csrr t0, CSR_KNL
    lw t1, KNL_LOCAL_SIZE(t0)
    lw t2, KNL_LOCAL_SIZE + 4(t0)
    lw t3, KNL_LOCAL_SIZE + 8(t0)
.ifdef .Lallows_partial_groups
    shrink_to_global_size t1, 0
    shrink_to_global_size t2, 1
    shrink_to_global_size t3, 2
.endif
    lw t4, KNL_ENTRY(t0)
    lw a0, KNL_ARGUMENTS(t0)

    # Hardware up to 2025 starts every lane of a partial warp, so send those past the local size around the kernel.
    mul t1, t1, t2
    mul t1, t1, t3
    csrr t2, CSR_TID
.ifdef .Lallows_partial_groups
    # The hardware gives a partial group all its warps, and some may have no work-item.
    bgeu t2, t1, .Lend_warp
.endif
    sub t1, t1, t2
    vid.v v0
    vmv.v.x v1, t1
    reconverge_at .Ldone, t1
    vbgeu v0, v1, .Ldone
    jalr t4
.Ldone:
    join
.Lend_warp:
    endprg

    # Spike runs on after the last warp's endprg.
.Lstop_spike:
    li t0, 1
    la t1, tohost
    sw t0, 0(t1)
1:  j 1b
.size _start, . - _start

.section .tohost, "aw"
.balign 64
.weak tohost, fromhost
tohost:
    .8byte 0
.balign 64
fromhost:
    .8byte 0
