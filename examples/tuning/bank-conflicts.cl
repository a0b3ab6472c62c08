// Each work-item counts its values into 16 bins in local memory, and writes the count of the fullest.
#define ITEMS 256
#define BINS 16
#define EACH 64

// A work-item's bins lie together, so the lanes of a warp are 16 words apart.
kernel void histogram_slow(const global uint *values, global uint *fullest) {
    local uint counts[ITEMS][BINS];
    uint item = get_local_id(0), id = get_global_id(0), most = 0;
    for (uint bin = 0; bin < BINS; bin++)
        counts[item][bin] = 0;
    for (uint k = 0; k < EACH; k++) {
        uint bin = (values[id + k * get_global_size(0)] >> 10) % BINS;
        most = max(most, ++counts[item][bin]);
    }
    fullest[id] = most;
}

// With the indices swapped, lanes that want the same bin use neighbouring words.
kernel void histogram_mended(const global uint *values, global uint *fullest) {
    local uint counts[BINS][ITEMS];
    uint item = get_local_id(0), id = get_global_id(0), most = 0;
    for (uint bin = 0; bin < BINS; bin++)
        counts[bin][item] = 0;
    for (uint k = 0; k < EACH; k++) {
        uint bin = (values[id + k * get_global_size(0)] >> 10) % BINS;
        most = max(most, ++counts[bin][item]);
    }
    fullest[id] = most;
}
