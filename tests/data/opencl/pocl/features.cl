// A kernel for each feature of OpenCL C 3.0. Each runs as two groups of 64, and writes eight words for each work-item.

#define KERNEL(name) __attribute__((intel_reqd_sub_group_size(32))) kernel void name(global uint *out)
#define RESULTS(...) vstore8((uint8)(__VA_ARGS__), get_global_id(0), out)

static uint noise(uint salt) {
    uint x = (get_global_id(0) + 1) * 0x9e3779b9 + salt * 0x85ebca6b;
    return x ^ x >> 15;
}

static uint folded(ulong x) { return x ^ x >> 32; }

typedef struct Node { const struct Node *next; uint value; } Node;

__attribute__((noinline)) static uint total(const Node *node) {
    uint sum = 0;
    for (; node; node = node->next) sum = 3 * sum + node->value;
    return sum;
}

__attribute__((noinline)) static void put(uint *place, uint value) { *place = value; }

KERNEL(generic_pointers) {
    local Node shared[64];
    local uint slots[64];
    uint id = get_local_id(0), own = 0;
    Node last = {0, noise(0)}, first = {&shared[id], noise(1)};
    shared[id] = (Node){id & 1 ? &last : 0, noise(2)};
    slots[id] = 0;
    uint *places[] = {&own, &slots[id], &out[8 * get_global_id(0)]};
    put(places[id % 3], noise(3));
    float whole, *to_whole = &whole, fraction = modf(id * 1.25f, to_whole);
    RESULTS(total(&first), own, slots[id], *places[2], (uint)(4 * fraction), (uint)whole, *places[id % 2], 0);
}

global uint table[128], zeros[128];
global uint primes[4] = {2, 3, 5, 7};

KERNEL(program_variables) {
    static global ulong large = 0x500000007;
    uint id = get_global_id(0);
    table[id] = noise(0);
    barrier(CLK_GLOBAL_MEM_FENCE);
    RESULTS(zeros[id], table[id ^ 63], primes[id & 3], folded(large * id), 0, 0, 0, 0);
}

KERNEL(atomics) {
    local atomic_uint sum, bits, guarded;
    local atomic_int least;
    local atomic_ulong wide, most;
    if (get_local_id(0) == 0) {
        atomic_init(&sum, 1), atomic_init(&bits, 0), atomic_init(&guarded, 1), atomic_init(&least, 0);
        atomic_init(&wide, 0), atomic_init(&most, 0);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_fetch_add_explicit(&sum, noise(0), memory_order_relaxed, memory_scope_work_group);
    atomic_fetch_xor_explicit(&bits, noise(1), memory_order_acq_rel, memory_scope_device);
    atomic_fetch_min(&least, (int)noise(2));
    atomic_fetch_add_explicit(&wide, (ulong)noise(3) << 7, memory_order_release);
    atomic_fetch_max(&most, upsample(noise(4) & 3, noise(5)));
    uint seen = atomic_load_explicit(&guarded, memory_order_acquire);
    while (!atomic_compare_exchange_weak(&guarded, &seen, seen * (noise(6) | 1))) {}
    barrier(CLK_LOCAL_MEM_FENCE);
    global atomic_uint *own = (global atomic_uint *)&out[8 * get_global_id(0)];
    atomic_store(own, noise(7));
    uint replaced = atomic_exchange(own, 5);
    RESULTS(atomic_load(&sum), atomic_load(&bits), (uint)atomic_load(&least), folded(atomic_load(&wide)),
            folded(atomic_load(&most)), atomic_load(&guarded), replaced, atomic_fetch_sub(own, 1));
}

KERNEL(work_groups) {
    uint x = noise(0), sum = work_group_reduce_add(x), rising = work_group_scan_inclusive_max(x);
    uint before = work_group_scan_exclusive_add(x), sent = work_group_broadcast(x, 37);
    uint least = work_group_reduce_min((int)x), whole = work_group_scan_inclusive_add((float)(x & 255));
    uint any = work_group_any(x % 101 == 0) != 0, all = work_group_all(x % 101 != 1) != 0;
    RESULTS(sum, rising, before, sent, least, whole, any, all);
}

KERNEL(sub_groups) {
    uint x = noise(0), sum = sub_group_reduce_add(x), falling = sub_group_scan_inclusive_min((int)x);
    uint before = folded(sub_group_scan_exclusive_add((ulong)x << 9)), sent = sub_group_broadcast(x, 7);
    uint most = sub_group_reduce_max((double)x), any = sub_group_any(x % 50 == 0) != 0;
    RESULTS(sum, falling, before, sent, most, any, get_sub_group_id(), get_sub_group_local_id());
}

KERNEL(shuffles_and_ballots) {
    uint x = noise(0), picked = sub_group_shuffle(x, noise(1) % 32), crossed = sub_group_shuffle_xor(x, 5);
    uint wide = folded(sub_group_shuffle((ulong)x * x, 31 - get_sub_group_local_id()));
    uint narrow = sub_group_shuffle_xor((uchar)x, 1), ballot = sub_group_ballot(x & 4).x;
    uint down = intel_sub_group_shuffle_down(x, noise(2), 3), up = intel_sub_group_shuffle_up(noise(2), x, 9);
    RESULTS(picked, crossed, wide, narrow, ballot, down, up, 0);
}
