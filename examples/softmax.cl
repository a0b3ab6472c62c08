// The softmax of each row of a matrix. A warp takes a row, and its lanes combine their parts by shuffles.

#define across(x, distance) as_float(__builtin_riscv_ventus_shuffle_bfly_i32(as_uint(x), distance))

// After five exchanges, every lane has the result of all 32.
#define combine_lanes(x, operation) \
    x = operation(x, across(x, 16)), x = operation(x, across(x, 8)), x = operation(x, across(x, 4)), \
    x = operation(x, across(x, 2)), x = operation(x, across(x, 1))
#define add(x, y) ((x) + (y))

static float exponential(float x) {
    return __builtin_riscv_ventus_vex2_approx_f32(x * M_LOG2E_F);
}

__attribute__((reqd_work_group_size(32, 1, 1)))
kernel void softmax(const global float *scores, global float *weights, uint columns) {
    uint lane = get_local_id(0), row = get_group_id(1) * columns;

    float largest = -INFINITY;
    for (uint i = lane; i < columns; i += 32) largest = fmax(largest, scores[row + i]);
    combine_lanes(largest, fmax);

    float sum = 0;
    for (uint i = lane; i < columns; i += 32) sum += exponential(scores[row + i] - largest);
    combine_lanes(sum, add);

    float scale = __builtin_riscv_ventus_vrcp_approx_f32(sum);
    for (uint i = lane; i < columns; i += 32) weights[row + i] = exponential(scores[row + i] - largest) * scale;
}
