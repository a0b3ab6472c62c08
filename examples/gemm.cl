// C = A B on the tensor core. A (m x k) and B (k x n) are f16 and C is f32, all by rows, with m and n multiples of 32
// and k of 16. A group of 32 x 4 work-items makes a 32 x 32 tile of C, and each of its four warps a quarter of that.

// Upstream names the layout of B's transpose, so `col` takes B by rows.
#define mma __builtin_riscv_ventus_mma_m16n16k16_row_col_f32_f16_f16_f32

// A 16 x 16 block, two f16 to a word. Word 32 * r + lane goes in that lane of register r.
typedef uint Block[128];

static uint4 fragment(const local Block block, uint lane) {
    return (uint4)(block[lane], block[32 + lane], block[64 + lane], block[96 + lane]);
}

__attribute__((reqd_work_group_size(32, 4, 1)))
kernel void gemm(const global uint *a, const global uint *b, global float *c, uint n, uint k) {
    local Block a_blocks[2], b_blocks[2];
    uint lane = get_local_id(0), warp = get_local_id(1), item = 32 * warp + lane;
    uint top = 32 * get_group_id(1), left = 32 * get_group_id(0);

    float8 sum = 0;
    for (uint depth = 0; depth < k; depth += 16) {
        uint row = item / 8, column = 2 * (item % 8);
        for (uint i = 0; i < 2; i++) {
            a_blocks[i][item] = a[((top + 16 * i + row) * k + depth + column) / 2];
            b_blocks[i][item] = b[((depth + row) * n + left + 16 * i + column) / 2];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        sum = mma(fragment(a_blocks[warp / 2], lane), fragment(b_blocks[warp % 2], lane), sum);
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    // Each register of the result holds two rows.
    global float *first = c + (top + 16 * (warp / 2) + lane / 16) * n + left + 16 * (warp % 2) + lane % 16;
    for (uint r = 0; r < 8; r++) first[2 * r * n] = sum[r];
}
