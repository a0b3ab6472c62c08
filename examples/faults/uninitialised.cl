// Only some elements are written, and all are read.

kernel void faulty(global int *out) {
    local int tile[64];
    int i = get_local_id(0);
    if (i < 60) tile[i] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = tile[63 - i];  // blamed
}

kernel void mended(global int *out) {
    local int tile[64];
    int i = get_local_id(0);
    tile[i] = i < 60 ? i : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = tile[63 - i];
}
