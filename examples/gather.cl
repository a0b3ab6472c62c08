// Gathers the multiples of 3 among the global ids. Each group reserves room for all of its own with one atomic.
kernel void gather(global uint *out, global atomic_uint *count) {
    uint id = get_global_id(0), keeps = id % 3 == 0;
    uint before = work_group_scan_exclusive_add(keeps), total = work_group_reduce_add(keeps), start = 0;
    if (get_local_id(0) == 0) start = atomic_fetch_add_explicit(count, total, memory_order_relaxed);
    start = work_group_broadcast(start, 0);
    if (keeps) out[start + before] = id;
}
