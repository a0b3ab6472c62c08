// Each group adds to one total. No barrier can order two groups.

kernel void faulty(global int *out) {
    if (get_local_id(0) == 0) out[0] += 1;  // blamed
}

kernel void mended(global int *out) {
    if (get_local_id(0) == 0) atomic_inc(out);
}
