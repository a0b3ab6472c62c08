// Each group adds up its float4s, as a tree in local memory. The local size is a power of two.
kernel void sum4(global const float4 *numbers, local float4 *partial, global float4 *totals) {
    size_t own = get_local_id(0);
    partial[own] = numbers[get_global_id(0)];
    for (size_t half_left = get_local_size(0) / 2; half_left > 0; half_left /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (own < half_left) partial[own] += partial[own + half_left];
    }
    if (own == 0) totals[get_group_id(0)] = partial[0];
}
