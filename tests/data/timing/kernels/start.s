# The start-up code in every launch of this folder. It is shorter than crt0, and stays as it was measured.

    .text
    .globl _start
_start:
    li t4, 32
    vsetvli t4, t4, e32, m1, ta, ma
    csrr t0, 0x803                  # the metadata block
    lw t1, 0(t0)                    # the kernel
    lw a0, 4(t0)                    # its arguments
    jalr t1
    endprg
