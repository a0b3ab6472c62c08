# steps[i] = how many steps of Collatz's rule take i + 1 to 1. Lanes take different paths and leave the loop at
# different times.
#
#   __kernel void collatz(__global uint *steps)
#
# Before a vector branch, `reconverge_at` names the `join` where its two sides meet again. The warp then runs one side
# with the other's lanes switched off, and the `join` switches to the other side and at last back to both.

kernel collatz
    mv s1, ra
    jal get_global_linear_id
    vadd.vi v1, v0, 1                   # n
    vmv.v.i v2, 0                       # steps
    vmv.v.i v3, 1
    li t2, 3

loop:
    reconverge_at finished
    vbeq v1, v3, finished
    vand.vi v4, v1, 1
    reconverge_at stepped
    vbeq v4, v3, odd
    vsrl.vi v1, v1, 1
    j stepped
odd:
    vmadd.vx v1, t2, v3                 # n = 3 * n + 1
stepped:
    join
    vadd.vi v2, v2, 1
    j loop

finished:
    join
    lw t0, 0(a0)
    vsll.vi v0, v0, 2
    vadd.vx v0, v0, t0
    vsw12.v v2, 0(v0)
    jr s1
