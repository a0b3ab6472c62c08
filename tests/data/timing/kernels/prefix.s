# regext and regexti in either half of a fetched pair, in runs, at a jump's target, and on memory accesses.
    .include "common.inc"

begin prefix
    regext zero, zero, 1
    vadd.vi v4, v1, 1               # v36
    regext zero, zero, 1
    addi x5, s5, 9                  # x37
    vmv.v.x v7, a0
1:  regext zero, zero, 65
    vadd.vi v5, v4, 3               # v37 = v36 + 3
    vadd.vi v5, v2, 2               # v5 is another register; this also shifts the pairs
    regext zero, zero, 73
    vadd.vv v4, v4, v5              # v36 += v37
    regexti zero, zero, 0x140
    vadd.vi v6, v2, 7               # an 11-bit immediate
    regext zero, zero, 9
    addi x5, x5, 5                  # x37 += 5
    regext zero, zero, 65
    vmacc.vv v5, v5, v4             # v37 += v5 * v36
    j 2f
    nop
2:  regext zero, zero, 1
    vlw12.v v6, 8(v7)               # v38
    regext zero, zero, 72
    vadd.vx v8, v6, x5              # v8 = v38 + x37
    regext zero, zero, 8
    vadd.vv v3, v3, v5              # v3 += v37
    vadd.vv v3, v3, v6
    vadd.vv v3, v3, v8
    repeat 1b
    finish
