// Each work-item smooths a row of 16 values in local memory, again and again. A group is one warp.
#define ITEMS 32
#define LENGTH 16
#define SWEEPS 128

// The array is sized for the longest row that might ever come, so an SM has room for only two groups.
kernel void smooth_slow(global uint *ends) {
    local uint rows[480][ITEMS];
    uint item = get_local_id(0), id = get_global_id(0), last = 0;
    for (uint k = 0; k < LENGTH; k++)
        rows[k][item] = id * k;
    for (uint step = 0; step < SWEEPS * LENGTH; step++)
        last = rows[step % LENGTH][item] = (rows[step % LENGTH][item] + last) / 2;
    ends[id] = last;
}

// With the size that it needs, every warp slot can be filled.
kernel void smooth_mended(global uint *ends) {
    local uint rows[LENGTH][ITEMS];
    uint item = get_local_id(0), id = get_global_id(0), last = 0;
    for (uint k = 0; k < LENGTH; k++)
        rows[k][item] = id * k;
    for (uint step = 0; step < SWEEPS * LENGTH; step++)
        last = rows[step % LENGTH][item] = (rows[step % LENGTH][item] + last) / 2;
    ends[id] = last;
}
