# Divergence three deep, a loop that lanes leave one by one, shared joins, and branches that all or no lanes take.
    .include "common.inc"

begin diverge
    vmv.v.i v0, 0
    li a1, 0x2545f491
1:  vmul.vx v4, v3, a1
    vsrl.vi v4, v4, 20
    vand.vi v5, v4, 1
    meet 9f
    vbeq v5, v0, 4f
    vand.vi v5, v4, 6
    meet 3f
    vbne v5, v0, 2f
    vadd.vi v3, v3, 1
    j 3f
2:  vand.vi v5, v4, 8
    meet 3f                         # the same join as the branch around it
    vbltu v0, v5, 3f
    vxor.vi v3, v3, 5
3:  join
    vadd.vi v3, v3, 2
    j 9f
4:  vsrl.vi v5, v4, 4
    vand.vi v5, v5, 3
5:  vadd.vv v3, v3, v5
    vadd.vi v5, v5, -1
    meet 6f
    vbge v5, v0, 5b
6:  join
9:  join
    meet 7f
    vbeq v0, v0, 7f                 # all lanes
    vmv.v.i v3, 0
7:  join
    meet 8f
    vblt v2, v0, 8f                 # none
    vadd.vv v3, v3, v4
8:  join
    repeat 1b
    finish
