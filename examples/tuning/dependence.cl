// Each work-item steps four values through x = a * x + b. There are too few work-items to fill the machine.
#define STEPS 256

// One value after another: every step waits for the one before.
kernel void iterate_slow(float a, float b, global float *values) {
    global float *own = values + 4 * get_global_id(0);
    for (int k = 0; k < 4; k++) {
        float x = own[k];
#pragma unroll 32
        for (int step = 0; step < STEPS; step++)
            x = fma(x, a, b);
        own[k] = x;
    }
}

// All four at once: while one result is on its way, the others issue.
kernel void iterate_mended(float a, float b, global float4 *values) {
    float4 x = values[get_global_id(0)];
#pragma unroll 8
    for (int step = 0; step < STEPS; step++)
        x = fma(x, a, b);
    values[get_global_id(0)] = x;
}
