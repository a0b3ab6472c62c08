// What the compiler itself provides for sub-groups. A sub-group is a warp.

#pragma once
#include "library.h"

#define MAX_LANES 32

// Each with its least and its greatest value.
#define EACH_SCALAR_TYPE(DEFINE) \
    DEFINE(char, CHAR_MIN, CHAR_MAX) DEFINE(uchar, 0, UCHAR_MAX) \
    DEFINE(short, SHRT_MIN, SHRT_MAX) DEFINE(ushort, 0, USHRT_MAX) \
    DEFINE(int, INT_MIN, INT_MAX) DEFINE(uint, 0, UINT_MAX) \
    DEFINE(long, LONG_MIN, LONG_MAX) DEFINE(ulong, 0, ULONG_MAX) \
    DEFINE(half, (half)-INFINITY, (half)INFINITY) DEFINE(float, -INFINITY, INFINITY) DEFINE(double, -INFINITY, INFINITY)

uint __ventus_get_sub_group_id(void) __attribute__((const));
uint __ventus_get_sub_group_local_id(void) __attribute__((const));
uint __ventus_get_sub_group_size(void) __attribute__((const));
uint __ventus_get_max_sub_group_size(void) __attribute__((const));
uint __ventus_get_num_sub_groups(void) __attribute__((const));

#define ACROSS_LANES __attribute__((overloadable, convergent))

ACROSS_LANES int __ventus_sub_group_any(int);
ACROSS_LANES int __ventus_sub_group_all(int);
ACROSS_LANES uint4 __ventus_sub_group_ballot(int);

// Up and down, a lane that has none so far from it gets its own value.
#define DECLARE_SHUFFLES(T, ...) \
    ACROSS_LANES T __ventus_sub_group_shuffle(T, uint lane); \
    ACROSS_LANES T __ventus_sub_group_shuffle_up(T, uint by); \
    ACROSS_LANES T __ventus_sub_group_shuffle_down(T, uint by);
EACH_SCALAR_TYPE(DECLARE_SHUFFLES)
