# A store into a constant.

kernel faulty
    la t0, answer
    sw t0, 0(t0)  # blamed
    ret

kernel mended
    la t0, answer
    lw t0, 0(t0)
    ret

.section .rodata
answer:
    .word 42
