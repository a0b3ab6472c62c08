// What cl_intel_subgroups adds to the shuffles that the compiler itself provides.
// Built-ins, by element: intel_sub_group_shuffle_down intel_sub_group_shuffle_up
// Built-ins, by element: intel_sub_group_block_read* intel_sub_group_block_write*

#pragma once
#include "sub_groups.h"

// The two values of each lane form one row of twice the width.
#define intel_sub_group_shuffle_down(current, next, by) ({ \
    uint width = __ventus_get_max_sub_group_size(), source = __ventus_get_sub_group_local_id() + (by); \
    Element near = __ventus_sub_group_shuffle(current, source); \
    Element far = __ventus_sub_group_shuffle(next, source - width); \
    source < width ? near : far; \
})
#define intel_sub_group_shuffle_up(previous, current, by) \
    intel_sub_group_shuffle_down(previous, current, __ventus_get_max_sub_group_size() - (by))

// A block has a row for each component, with a word in it for each lane.
#define BLOCK_WORD(block) (block)[__ventus_get_sub_group_local_id() + INDEX * __ventus_get_max_sub_group_size()]
#define intel_sub_group_block_read(block) BLOCK_WORD(block)
#define intel_sub_group_block_write(block, word) (BLOCK_WORD(block) = (word))
