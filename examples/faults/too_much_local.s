# The kernel uses more local memory than it declares.

kernel faulty, local=64
    lw t0, 64(s0)  # blamed
    ret

kernel mended, local=68
    lw t0, 64(s0)
    ret
