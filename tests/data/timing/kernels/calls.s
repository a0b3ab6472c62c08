# Recursion with a stack in local memory, computed jumps, and targets in either half of a pair.
    .include "common.inc"

begin calls
    csrr sp, (CSR_LDS)
    csrr t0, (CSR_WID)
    slli t0, t0, 7
    add sp, sp, t0
    mv s6, ra
    csrr a1, (CSR_WID)
    andi a1, a1, 1
    add a1, a1, s3
    jal fibonacci
    mv a2, a1
1:  andi t0, s3, 3                  # a jump table with entries of 12 bytes
    slli t2, t0, 3
    slli t0, t0, 2
    add t0, t0, t2
    lla t2, 2f
    add t2, t2, t0
    jr t2
2:  .irp step, 1, 3, 5, 7
    addi a2, a2, \step
    vadd.vx v3, v3, a2
    j 3f
    .endr
3:  repeat 1b
    mv ra, s6
    finish

# a1 = fibonacci(a1)
fibonacci:
    li t0, 2
    bltu a1, t0, 1f
    addi sp, sp, 8
    sw ra, -8(sp)
    sw a1, -4(sp)
    addi a1, a1, -1
    jal fibonacci
    lw t0, -4(sp)
    sw a1, -4(sp)
    addi a1, t0, -2
    jal fibonacci
    lw t0, -4(sp)
    lw ra, -8(sp)
    add a1, a1, t0
    addi sp, sp, -8
1:  ret
