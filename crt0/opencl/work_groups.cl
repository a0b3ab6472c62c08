// The collective functions of a work-group.
// Built-ins: work_group_all work_group_any work_group_broadcast
// Built-ins: work_group_reduce_add work_group_reduce_min work_group_reduce_max
// Built-ins: work_group_scan_inclusive_add work_group_scan_inclusive_min work_group_scan_inclusive_max
// Built-ins: work_group_scan_exclusive_add work_group_scan_exclusive_min work_group_scan_exclusive_max
//
// Each sub-group leaves one value in its mailbox, which the others read between two barriers. Shuffles pass through the
// same memory, so there must be none from the moment that the value is left until the second barrier.

#pragma once
#include "sub_groups.cl"

local void *__ventus_sub_group_mailbox(uint sub_group) __attribute__((const));
void __ventus_barrier(uint flags) __attribute__((convergent));
uint __ventus_get_local_size(uint dimension) __attribute__((const));
uint __ventus_get_local_linear_id(void) __attribute__((const));

#define MAILBOX(T, sub_group) (*(volatile local T *)__ventus_sub_group_mailbox(sub_group))

// `gather` leaves this sub-group's `total`, and combines those of the first `count` sub-groups, or of one if that is 0.
#define WORK_GROUP_COLLECTIVES(T, operation) \
    INLINE T gather_##operation(T total, uint count) { \
        MAILBOX(T, __ventus_get_sub_group_id()) = total; \
        __ventus_barrier(CLK_LOCAL_MEM_FENCE); \
        T gathered = MAILBOX(T, 0); \
        for (uint other = 1; other < count; other++) gathered = combine_##operation(gathered, MAILBOX(T, other)); \
        __ventus_barrier(CLK_LOCAL_MEM_FENCE); \
        return gathered; \
    } \
    INLINE T work_group_reduce_##operation(T x) { \
        return gather_##operation(sub_group_reduce_##operation(x), __ventus_get_num_sub_groups()); \
    } \
    INLINE T scan_##operation(T x, bool is_exclusive) { \
        T within = sub_group_scan_inclusive_##operation(x); \
        T total = __ventus_sub_group_shuffle(within, __ventus_get_sub_group_size() - 1); \
        if (is_exclusive) within = __ventus_sub_group_shuffle_up(within, 1); \
        uint sub_groups_before = __ventus_get_sub_group_id(); \
        T before = gather_##operation(total, sub_groups_before); \
        if (is_exclusive && __ventus_get_sub_group_local_id() == 0) { \
            return sub_groups_before > 0 ? before : identity_of_##operation(x); \
        } \
        return sub_groups_before > 0 ? combine_##operation(before, within) : within; \
    } \
    INLINE T work_group_scan_inclusive_##operation(T x) { return scan_##operation(x, false); } \
    INLINE T work_group_scan_exclusive_##operation(T x) { return scan_##operation(x, true); }

#define WORK_GROUP_TYPE(T) \
    WORK_GROUP_COLLECTIVES(T, add) WORK_GROUP_COLLECTIVES(T, min) WORK_GROUP_COLLECTIVES(T, max) \
    INLINE T work_group_broadcast(T value, uint item) { \
        if (__ventus_get_local_linear_id() == item) MAILBOX(T, __ventus_get_sub_group_id()) = value; \
        __ventus_barrier(CLK_LOCAL_MEM_FENCE); \
        T received = MAILBOX(T, item / __ventus_get_max_sub_group_size()); \
        __ventus_barrier(CLK_LOCAL_MEM_FENCE); \
        return received; \
    } \
    INLINE T work_group_broadcast(T value, uint x, uint y) { \
        return work_group_broadcast(value, y * __ventus_get_local_size(0) + x); \
    } \
    INLINE T work_group_broadcast(T value, uint x, uint y, uint z) { \
        return work_group_broadcast(value, x, z * __ventus_get_local_size(1) + y); \
    }

WORK_GROUP_TYPE(int)
WORK_GROUP_TYPE(uint)
WORK_GROUP_TYPE(long)
WORK_GROUP_TYPE(ulong)
WORK_GROUP_TYPE(half)
WORK_GROUP_TYPE(float)
WORK_GROUP_TYPE(double)

INLINE int work_group_all(int test) { return gather_min(__ventus_sub_group_all(test), __ventus_get_num_sub_groups()); }
INLINE int work_group_any(int test) { return gather_max(__ventus_sub_group_any(test), __ventus_get_num_sub_groups()); }
