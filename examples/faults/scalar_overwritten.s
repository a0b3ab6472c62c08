# Lanes below 4 run first and use t2, which the others still need.

kernel faulty
    li t2, 100
    vid.v v1
    vmv.v.i v2, 4
    reconverge_at .Lfaulty_end
    vbge v1, v2, .Lfaulty_high
    li t2, 7
    vmv.v.x v3, t2
    j .Lfaulty_end
.Lfaulty_high:
    vmv.v.x v3, t2  # blamed
.Lfaulty_end:
    join
    ret

kernel mended
    li t2, 100
    vid.v v1
    vmv.v.i v2, 4
    reconverge_at .Lmended_end
    vbge v1, v2, .Lmended_high
    li t3, 7
    vmv.v.x v3, t3
    j .Lmended_end
.Lmended_high:
    vmv.v.x v3, t2
.Lmended_end:
    join
    ret
