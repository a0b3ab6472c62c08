// The reductions and scans of a sub-group. They are made of shuffles, which the compiler itself provides.
// Built-ins: sub_group_reduce_add sub_group_reduce_min sub_group_reduce_max
// Built-ins: sub_group_scan_inclusive_add sub_group_scan_inclusive_min sub_group_scan_inclusive_max
// Built-ins: sub_group_scan_exclusive_add sub_group_scan_exclusive_min sub_group_scan_exclusive_max

#pragma once
#include "sub_groups.h"

// Each round doubles the stretch of lanes that a lane has combined. The stretches are constants, so that each can be
// one instruction.
#define EACH_STRETCH UNROLLED for (uint stretch = 1; stretch < MAX_LANES; stretch *= 2)

#define SUB_GROUP_COLLECTIVES(T, operation, identity) \
    INLINE T identity_of_##operation(T x) { return identity; } \
    INLINE T sub_group_reduce_##operation(T x) { \
        uint lane = __ventus_get_sub_group_local_id(), size = __ventus_get_sub_group_size(); \
        EACH_STRETCH { \
            T combined = combine_##operation(x, __ventus_sub_group_shuffle_down(x, stretch)); \
            x = REPEATS_SAFELY_##operation || lane + stretch < size ? combined : x; \
        } \
        return __ventus_sub_group_shuffle(x, 0); \
    } \
    INLINE T sub_group_scan_inclusive_##operation(T x) { \
        uint lane = __ventus_get_sub_group_local_id(); \
        EACH_STRETCH { \
            T combined = combine_##operation(__ventus_sub_group_shuffle_up(x, stretch), x); \
            x = REPEATS_SAFELY_##operation || lane >= stretch ? combined : x; \
        } \
        return x; \
    } \
    INLINE T sub_group_scan_exclusive_##operation(T x) { \
        T before = __ventus_sub_group_shuffle_up(sub_group_scan_inclusive_##operation(x), 1); \
        return __ventus_get_sub_group_local_id() > 0 ? before : identity; \
    }

// A lane with no partner reads its own value, which a minimum or maximum may take in twice.
#define REPEATS_SAFELY_add false
#define REPEATS_SAFELY_min true
#define REPEATS_SAFELY_max true

// As with `fmin` and `fmax`, a NaN gives way to a number.
#define SUB_GROUP_TYPE(T, least, most) \
    INLINE T combine_add(T a, T b) { return a + b; } \
    INLINE T combine_min(T a, T b) { return b < a || !(a >= least) ? b : a; } \
    INLINE T combine_max(T a, T b) { return b > a || !(a >= least) ? b : a; } \
    SUB_GROUP_COLLECTIVES(T, add, 0) SUB_GROUP_COLLECTIVES(T, min, most) SUB_GROUP_COLLECTIVES(T, max, least)

EACH_SCALAR_TYPE(SUB_GROUP_TYPE)
