// The sub-group functions that are made of shuffles. The compiler itself provides the shuffle, through local memory.
// Built-ins, by element: intel_sub_group_shuffle_xor intel_sub_group_shuffle_down intel_sub_group_shuffle_up
// Built-ins, by element: intel_sub_group_block_read* intel_sub_group_block_write*
// Built-ins: sub_group_reduce_add sub_group_scan_inclusive_add sub_group_scan_exclusive_add
// Built-ins: sub_group_reduce_min sub_group_scan_inclusive_min sub_group_scan_exclusive_min
// Built-ins: sub_group_reduce_max sub_group_scan_inclusive_max sub_group_scan_exclusive_max

#pragma once
#include "library.h"

#define BLOCK_WORD(block) (block)[get_sub_group_local_id() + INDEX * get_max_sub_group_size()]
#define intel_sub_group_block_read(block) BLOCK_WORD(block)
#define intel_sub_group_block_write(block, word) (BLOCK_WORD(block) = (word))

#define SHUFFLES(T) \
    INLINE T intel_sub_group_shuffle_xor(T x, uint mask) { \
        return intel_sub_group_shuffle(x, get_sub_group_local_id() ^ mask); \
    } \
    INLINE T intel_sub_group_shuffle_down(T current, T next, uint by) { \
        uint width = get_max_sub_group_size(), lane = get_sub_group_local_id() + by; \
        T near = intel_sub_group_shuffle(current, lane), far = intel_sub_group_shuffle(next, lane - width); \
        return lane < width ? near : far; \
    } \
    INLINE T intel_sub_group_shuffle_up(T previous, T current, uint by) { \
        return intel_sub_group_shuffle_down(previous, current, get_max_sub_group_size() - by); \
    }

// A lane with none so far below it reads itself, since lanes that read one word are served one at a time.
INLINE uint lane_below(uint lane, uint distance) { return __builtin_elementwise_min(lane - distance, lane); }

// Each round doubles the stretch of lanes that a lane has combined.
#define COLLECTIVES(T, OPERATION, COMBINE, IDENTITY) \
    INLINE T sub_group_scan_inclusive_##OPERATION(T x) { \
        uint lane = get_sub_group_local_id(); \
        UNROLLED for (uint stretch = 1; stretch < 32; stretch *= 2) { \
            T combined = COMBINE(intel_sub_group_shuffle(x, lane_below(lane, stretch)), x); \
            x = lane >= stretch ? combined : x; \
        } \
        return x; \
    } \
    INLINE T sub_group_scan_exclusive_##OPERATION(T x) { \
        uint lane = get_sub_group_local_id(); \
        T before = intel_sub_group_shuffle(sub_group_scan_inclusive_##OPERATION(x), lane_below(lane, 1)); \
        return lane > 0 ? before : IDENTITY; \
    } \
    INLINE T sub_group_reduce_##OPERATION(T x) { \
        return sub_group_broadcast(sub_group_scan_inclusive_##OPERATION(x), get_sub_group_size() - 1); \
    }

#define SUM(a, b) ((a) + (b))
#define SUB_GROUP(T, SMALLER, LARGER, LEAST, MOST) \
    SHUFFLES(T) COLLECTIVES(T, add, SUM, 0) COLLECTIVES(T, min, SMALLER, MOST) COLLECTIVES(T, max, LARGER, LEAST)
#define INTEGER_SUB_GROUP(T, LEAST, MOST) \
    SUB_GROUP(T, __builtin_elementwise_min, __builtin_elementwise_max, LEAST, MOST)

INTEGER_SUB_GROUP(int, INT_MIN, INT_MAX)
INTEGER_SUB_GROUP(uint, 0, UINT_MAX)
INTEGER_SUB_GROUP(long, LONG_MIN, LONG_MAX)
INTEGER_SUB_GROUP(ulong, 0, ULONG_MAX)
SUB_GROUP(float, __builtin_fminf, __builtin_fmaxf, -INFINITY, INFINITY)
SUB_GROUP(double, __builtin_fmin, __builtin_fmax, -INFINITY, INFINITY)
