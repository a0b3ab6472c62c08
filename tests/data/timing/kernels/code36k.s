# A loop over 36 KiB of code, more than ventus-2025's I-cache holds. It runs three instructions of each line.
    .include "common.inc"

begin code36k
    li a1, 0
    j 1f
    .fill 10, 4, 0x13               # nops, to the end of the first line
1:  .rept 288
    addi a1, a1, 1
    vadd.vx v3, v3, a1
    j 2f
    .fill 29, 4, 0x13
2:
    .endr
    addi s3, s3, -1
    beqz s3, 3f
    j 1b
3:  finish
