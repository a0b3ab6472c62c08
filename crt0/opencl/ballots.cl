// What cl_khr_subgroup_ballot and cl_khr_subgroup_non_uniform_vote build on a ballot, which has bits only in `x`.
// Built-ins: sub_group_elect sub_group_broadcast_first sub_group_non_uniform_all_equal
// Built-ins: sub_group_inverse_ballot sub_group_ballot_bit_extract sub_group_ballot_bit_count
// Built-ins: sub_group_ballot_inclusive_scan sub_group_ballot_exclusive_scan
// Built-ins: sub_group_ballot_find_lsb sub_group_ballot_find_msb
// Built-ins: get_sub_group_eq_mask get_sub_group_ge_mask get_sub_group_gt_mask
// Built-ins: get_sub_group_le_mask get_sub_group_lt_mask

#pragma once
#include "sub_groups.h"

INLINE uint own_lane_bit(void) { return 1u << __ventus_get_sub_group_local_id(); }
INLINE uint lanes_below(void) { return own_lane_bit() - 1; }
INLINE uint lanes_up_to_own(void) { return lanes_below() | own_lane_bit(); }
INLINE uint all_lanes(void) { return UINT_MAX >> (MAX_LANES - __ventus_get_max_sub_group_size()); }
INLINE uint active_lanes(void) { return __ventus_sub_group_ballot(1).x; }
INLINE uint4 as_ballot(uint lanes) { return (uint4)(lanes, 0, 0, 0); }

INLINE uint4 get_sub_group_eq_mask(void) { return as_ballot(own_lane_bit()); }
INLINE uint4 get_sub_group_lt_mask(void) { return as_ballot(lanes_below()); }
INLINE uint4 get_sub_group_le_mask(void) { return as_ballot(lanes_up_to_own()); }
INLINE uint4 get_sub_group_ge_mask(void) { return as_ballot(all_lanes() & ~lanes_below()); }
INLINE uint4 get_sub_group_gt_mask(void) { return as_ballot(all_lanes() & ~lanes_up_to_own()); }

INLINE int sub_group_inverse_ballot(uint4 ballot) { return (ballot.x & own_lane_bit()) != 0; }
INLINE int sub_group_ballot_bit_extract(uint4 ballot, uint index) { return ballot[index / 32 % 4] >> index & 1; }
INLINE uint sub_group_ballot_bit_count(uint4 ballot) { return __builtin_popcount(ballot.x & all_lanes()); }
INLINE uint sub_group_ballot_inclusive_scan(uint4 ballot) { return __builtin_popcount(ballot.x & lanes_up_to_own()); }
INLINE uint sub_group_ballot_exclusive_scan(uint4 ballot) { return __builtin_popcount(ballot.x & lanes_below()); }

// With no lane in the ballot the result is undefined, but it must not be poison to the optimiser.
INLINE uint sub_group_ballot_find_lsb(uint4 ballot) { return __builtin_ctz(ballot.x | 1u << 31); }
INLINE uint sub_group_ballot_find_msb(uint4 ballot) { return 31 - __builtin_clz((ballot.x & all_lanes()) | 1); }

INLINE int sub_group_elect(void) { return (active_lanes() & lanes_below()) == 0; }

#define sub_group_broadcast_first(x) __ventus_sub_group_shuffle(x, __builtin_ctz(active_lanes()))
#define sub_group_non_uniform_all_equal(x) __ventus_sub_group_all(x == sub_group_broadcast_first(x))
