# The kernel uses more vector registers than it declares.

kernel faulty, vgprs=8
    vid.v v8  # blamed
    ret

kernel mended, vgprs=12
    vid.v v8
    ret
