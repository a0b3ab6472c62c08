// y = a * x + y, with 32 elements for each work-item.
#define EACH 32

// Each work-item has a run of its own, so the lanes of a warp are 32 elements apart.
kernel void saxpy_slow(float a, const global float *x, global float *y) {
    uint first = get_global_id(0) * EACH;
    for (uint k = 0; k < EACH; k++) {
        uint i = first + k;
        y[i] += a * x[i];
    }
}

// The work-items take neighbouring elements, and step on together.
kernel void saxpy_mended(float a, const global float *x, global float *y) {
    uint first = get_global_id(0);
    for (uint k = 0; k < EACH; k++) {
        uint i = first + k * get_global_size(0);
        y[i] += a * x[i];
    }
}
