// The atomics of OpenCL C 2.0, with the float arithmetic of cl_ext_float_atomics.
// Built-ins: atomic_init atomic_load atomic_load_explicit atomic_store atomic_store_explicit
// Built-ins: atomic_exchange atomic_exchange_explicit
// Built-ins: atomic_compare_exchange_strong atomic_compare_exchange_strong_explicit
// Built-ins: atomic_compare_exchange_weak atomic_compare_exchange_weak_explicit
// Built-ins: atomic_fetch_add atomic_fetch_add_explicit atomic_fetch_sub atomic_fetch_sub_explicit
// Built-ins: atomic_fetch_min atomic_fetch_min_explicit atomic_fetch_max atomic_fetch_max_explicit
// Built-ins: atomic_fetch_and atomic_fetch_and_explicit atomic_fetch_or atomic_fetch_or_explicit
// Built-ins: atomic_fetch_xor atomic_fetch_xor_explicit
// Built-ins: atomic_flag_test_and_set atomic_flag_test_and_set_explicit atomic_flag_clear atomic_flag_clear_explicit
//
// Every atomic acts on the memory that the whole device shares, which serves any scope.

#pragma once
#include "atomics.h"

void __ventus_mem_fence(void) __attribute__((convergent));

// The stores before a release are completed first, and the loads after an acquire wait for it.
#define IN_ORDER(order, operation) \
    ({ \
        if (order != __ATOMIC_RELAXED && order != __ATOMIC_ACQUIRE) __ventus_mem_fence(); \
        __auto_type outcome = operation; \
        if (order != __ATOMIC_RELAXED && order != __ATOMIC_RELEASE) __ventus_mem_fence(); \
        outcome; \
    })

// Values are compared by their bits, so a NaN equals itself and the two zeros differ.
INLINE bool has_same_bits(int a, int b) { return a == b; }
INLINE bool has_same_bits(uint a, uint b) { return a == b; }
INLINE bool has_same_bits(long a, long b) { return a == b; }
INLINE bool has_same_bits(ulong a, ulong b) { return a == b; }
INLINE bool has_same_bits(float a, float b) { return as_uint(a) == as_uint(b); }
INLINE bool has_same_bits(double a, double b) { return as_ulong(a) == as_ulong(b); }

#define FLOAT_UPDATE(T, name, updated) \
    INLINE T name(T *object, T x) { \
        T old, found = __ventus_atomic_load(object); \
        do { \
            old = found; \
            found = __ventus_atomic_cmpxchg(object, old, updated); \
        } while (!has_same_bits(found, old)); \
        return old; \
    }
// A minimum or maximum passes over a NaN, and counts -0 as less than 0.
#define FLOAT_UPDATES(T, SIGNED) \
    FLOAT_UPDATE(T, fetch_add, old + x) \
    FLOAT_UPDATE(T, fetch_sub, old - x) \
    FLOAT_UPDATE(T, fetch_min, x < old || old != old || (x == old && as_##SIGNED(x) < 0) ? x : old) \
    FLOAT_UPDATE(T, fetch_max, x > old || old != old || (x == old && as_##SIGNED(old) < 0) ? x : old)
FLOAT_UPDATES(float, int)
FLOAT_UPDATES(double, long)

#define FETCH(function, object, x, order, ...) IN_ORDER(order, function(ATOMIC_OBJECT(object), (Element)(x)))

#define atomic_init(object, x) ((void)(*(object) = (x)))
#define atomic_load_explicit(object, order, ...) IN_ORDER(order, __ventus_atomic_load(ATOMIC_OBJECT(object)))
#define atomic_exchange_explicit(...) FETCH(__ventus_atomic_xchg, __VA_ARGS__)
#define atomic_store_explicit(...) ((void)atomic_exchange_explicit(__VA_ARGS__))
#define atomic_fetch_add_explicit(...) FETCH(fetch_add, __VA_ARGS__)
#define atomic_fetch_sub_explicit(...) FETCH(fetch_sub, __VA_ARGS__)
#define atomic_fetch_min_explicit(...) FETCH(fetch_min, __VA_ARGS__)
#define atomic_fetch_max_explicit(...) FETCH(fetch_max, __VA_ARGS__)
#define atomic_fetch_and_explicit(...) FETCH(__ventus_atomic_and, __VA_ARGS__)
#define atomic_fetch_or_explicit(...) FETCH(__ventus_atomic_or, __VA_ARGS__)
#define atomic_fetch_xor_explicit(...) FETCH(__ventus_atomic_xor, __VA_ARGS__)
#define atomic_flag_test_and_set_explicit(flag, ...) (atomic_exchange_explicit(flag, 1, __VA_ARGS__) != 0)
#define atomic_flag_clear_explicit(flag, ...) atomic_store_explicit(flag, 0, __VA_ARGS__)

// `expected` is written only on failure, since others may be reading it. The weak form never fails without cause.
#define atomic_compare_exchange_strong_explicit(object, expected, desired, on_success, on_failure, ...) \
    ({ \
        Element wanted = *(expected); \
        int order = on_failure == __ATOMIC_RELAXED || on_failure == on_success ? on_success : __ATOMIC_SEQ_CST; \
        Element found = IN_ORDER(order, __ventus_atomic_cmpxchg(ATOMIC_OBJECT(object), wanted, desired)); \
        bool is_exchanged = has_same_bits(found, wanted); \
        if (!is_exchanged) *(expected) = found; \
        is_exchanged; \
    })
#define atomic_compare_exchange_weak_explicit atomic_compare_exchange_strong_explicit

#define atomic_load(...) atomic_load_explicit(__VA_ARGS__, __ATOMIC_SEQ_CST)
#define atomic_store(...) atomic_store_explicit(__VA_ARGS__, __ATOMIC_SEQ_CST)
#define atomic_exchange(...) atomic_exchange_explicit(__VA_ARGS__, __ATOMIC_SEQ_CST)
#define atomic_fetch_add(...) atomic_fetch_add_explicit(__VA_ARGS__, __ATOMIC_SEQ_CST)
#define atomic_fetch_sub(...) atomic_fetch_sub_explicit(__VA_ARGS__, __ATOMIC_SEQ_CST)
#define atomic_fetch_min(...) atomic_fetch_min_explicit(__VA_ARGS__, __ATOMIC_SEQ_CST)
#define atomic_fetch_max(...) atomic_fetch_max_explicit(__VA_ARGS__, __ATOMIC_SEQ_CST)
#define atomic_fetch_and(...) atomic_fetch_and_explicit(__VA_ARGS__, __ATOMIC_SEQ_CST)
#define atomic_fetch_or(...) atomic_fetch_or_explicit(__VA_ARGS__, __ATOMIC_SEQ_CST)
#define atomic_fetch_xor(...) atomic_fetch_xor_explicit(__VA_ARGS__, __ATOMIC_SEQ_CST)
#define atomic_flag_test_and_set(flag) atomic_flag_test_and_set_explicit(flag, __ATOMIC_SEQ_CST)
#define atomic_flag_clear(flag) atomic_flag_clear_explicit(flag, __ATOMIC_SEQ_CST)
#define atomic_compare_exchange_strong(...) \
    atomic_compare_exchange_strong_explicit(__VA_ARGS__, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)
#define atomic_compare_exchange_weak atomic_compare_exchange_strong
