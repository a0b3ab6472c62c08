// Odd elements go through one random number generator, and even elements through another.
#define ROUNDS 64

static uint xorshift(uint x) {
    for (int round = 0; round < ROUNDS; round++) {
        x ^= x << 13;
        x ^= x >> 17;
        x ^= x << 5;
    }
    return x;
}

static uint multiply(uint x) {
    for (int round = 0; round < ROUNDS; round++)
        x = (x ^ x >> 15) * 0x2c1b3c6d + 1;
    return x;
}

// Every warp has both kinds, so it runs both loops with half of its lanes.
kernel void scramble_slow(global uint *data) {
    uint i = get_global_id(0);
    if (i % 2)
        data[i] = xorshift(data[i]);
    else
        data[i] = multiply(data[i]);
}

// Of two warps, one takes the even elements and the other the odd.
kernel void scramble_mended(global uint *data) {
    uint id = get_global_id(0);
    uint i = id / 64 * 64 + id % 32 * 2 + id / 32 % 2;
    if (i % 2)
        data[i] = xorshift(data[i]);
    else
        data[i] = multiply(data[i]);
}
