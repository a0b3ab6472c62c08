# Each lane stores its neighbour's local id. Only ventus-2026 has these instructions.
kernel lanes
    lw t0, 0(a0)
    csrr.v v0, CSR_LC_ID_X
    shuffle.bfly v1, v0, 1
    vse32.v v1, (t0)
    ret
