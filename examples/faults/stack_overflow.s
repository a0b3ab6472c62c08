# The frame is larger than the warp's stack, and runs into the next warp's.

kernel faulty
    addi sp, sp, 1040
    sw ra, -4(sp)  # blamed
    addi sp, sp, -1040
    ret

kernel mended
    addi sp, sp, 1024
    sw ra, -4(sp)
    addi sp, sp, -1024
    ret
