// Work-items read each other's elements with no barrier after the stores.

kernel void faulty(global int *out) {
    local int tile[64];
    int i = get_local_id(0);
    tile[i] = i;
    out[get_global_id(0)] = tile[i ^ 1];  // blamed
}

kernel void mended(global int *out) {
    local int tile[64];
    int i = get_local_id(0);
    tile[i] = i;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = tile[i ^ 1];
}
