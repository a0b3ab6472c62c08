// Copies between global and local memory. Ventus has no engine for them, so the work-items of the group share the
// work at once, and waiting for an event is a barrier.
// Built-ins: async_work_group_copy async_work_group_strided_copy wait_group_events prefetch

#pragma once
#include "library.h"

// The stride applies to the side that is in global memory.
INLINE size_t stride_of(const global void *side, size_t stride) { return stride; }
INLINE size_t stride_of(const local void *side, size_t stride) { return 1; }

// Copying bytes moves a vector of three as one of four, as the standard asks.
#define async_work_group_strided_copy(to, from, count, stride, event) ({ \
    size_t items = get_local_size(0) * get_local_size(1) * get_local_size(2); \
    for (size_t i = get_local_linear_id(); i < (count); i += items) { \
        __builtin_memcpy((to) + i * stride_of(to, stride), (from) + i * stride_of(from, stride), sizeof *(to)); \
    } \
    event; \
})
#define async_work_group_copy(to, from, count, event) async_work_group_strided_copy(to, from, count, 1, event)

#define wait_group_events(count, events) barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define prefetch(from, count)
