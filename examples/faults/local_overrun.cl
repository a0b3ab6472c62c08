// One byte past a local array, where the next one would begin.

kernel void faulty(global int *out) {
    local char first[64], second[64];
    int i = get_local_id(0);
    second[i] = i;
    first[i + 1] = 3 * i;  // blamed
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = first[i | 1] + second[63 - i];
}

kernel void mended(global int *out) {
    local char first[64], second[64];
    int i = get_local_id(0);
    second[i] = i;
    first[i] = 3 * i;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = first[i | 1] + second[63 - i];
}
