// Only the even work-items come to the barrier.

kernel void faulty(global int *out) {
    int i = get_global_id(0);
    if (i % 2 == 0) {
        out[i] = i;
        barrier(CLK_GLOBAL_MEM_FENCE);  // blamed
    }
}

kernel void mended(global int *out) {
    int i = get_global_id(0);
    if (i % 2 == 0) {
        out[i] = i;
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
}
