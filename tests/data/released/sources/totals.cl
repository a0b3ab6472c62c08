constant float WEIGHTS[4] = {1, 2, 3, 4};

// Each group adds up its weighted numbers. It uses a constant, private memory, both kinds of local memory and printf.
kernel void totals(global const float *numbers, local float *partial, global float *sums, float scale) {
    local uint arrived;
    uint own = get_local_id(0);
    float multiples[4];
    for (uint i = 0; i < 4; i++) multiples[i] = numbers[get_global_id(0)] * WEIGHTS[(own + i) % 4];
    partial[own] = scale * multiples[own / 4 % 4];
    if (own == 0) arrived = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(&arrived);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (own == 0) {
        float sum = 0;
        for (uint i = 0; i < arrived; i++) sum += partial[i];
        sums[get_group_id(0)] = sum;
        printf("group %u: %.1f\n", (uint)get_group_id(0), sum);
    }
}

kernel void scale(global float *numbers, float factor) {
    size_t x = get_global_id(0) - get_global_offset(0), y = get_global_id(1) - get_global_offset(1);
    numbers[y * get_global_size(0) + x] *= factor;
}

// It lacks a barrier, so that --check has something to report.
kernel void racy(global uint *out) {
    local uint tile[64];
    uint own = get_local_id(0);
    tile[own] = own;
    out[own] = tile[own ^ 1];
}
