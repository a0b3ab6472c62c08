// Each warp adds up its work-items' ids, and its first lane prints the sum.
kernel void warps(void) {
    uint sum = sub_group_reduce_add((uint)get_global_id(0));
    if (get_sub_group_local_id() == 0) printf("warp %u has %2u lanes: %u\n", get_sub_group_id(), get_sub_group_size(), sum);
}
