// A whole warp returns, and the other waits for it. The RTL hangs.

kernel void faulty(global int *out) {
    if (get_local_id(0) >= 32) return;
    barrier(CLK_GLOBAL_MEM_FENCE);  // blamed
    out[get_global_id(0)] = 1;
}

kernel void mended(global int *out) {
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) < 32) out[get_global_id(0)] = 1;
}
