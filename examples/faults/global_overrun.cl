// The last work-item reads one element past the end.

kernel void faulty(global int *out) {
    int i = get_global_id(0), last = get_global_size(0) - 1;
    if (i == last) out[i] = out[i + 1];  // blamed
}

kernel void mended(global int *out) {
    int i = get_global_id(0), last = get_global_size(0) - 1;
    if (i == last) out[i] = out[0];
}
