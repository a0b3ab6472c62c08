# csrr.v on the per-lane id CSRs, which only ventus-2026 has. It loses the vector port to every other unit.
# The scoreboard tracks it as a scalar write, so it names v0 and the code waits before reading that.
    .include "common.inc"

begin ids
1:  .irp csr, 0x80d, 0x811, 0x810
    vmul.vv v4, v2, v2
    vid.v v5
    .insn i 0x72, 2, x0, x0, \csr - 4096        # csrr.v v0, csr
    add t2, s3, s3
    add t2, t2, t2
    vadd.vx v4, v4, t2
    vadd.vv v3, v3, v4
    vadd.vv v3, v3, v0
    .endr
    repeat 1b
    finish
