# A branch tests a register that nothing has written.

kernel faulty
    vid.v v1
    reconverge_at .Lfaulty_end
    vbne v1, v9, .Lfaulty_end  # blamed
.Lfaulty_end:
    join
    ret

kernel mended
    vid.v v1
    vmv.v.i v9, 0
    reconverge_at .Lmended_end
    vbne v1, v9, .Lmended_end
.Lmended_end:
    join
    ret
