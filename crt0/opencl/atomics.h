// The atomic operations that the compiler itself lowers, under LLVM's names for them. Each returns the old value.
// The optimiser sees only calls, so it moves no access past one, and programs can build locks from them.

#pragma once
#include "library.h"

#define OPERATION __attribute__((overloadable, convergent))

#define TRANSFERS(T) \
    OPERATION T __ventus_atomic_load(T *); \
    OPERATION T __ventus_atomic_xchg(T *, T); \
    OPERATION T __ventus_atomic_cmpxchg(T *, T expected, T desired);

#define ARITHMETIC(T, MIN, MAX) \
    TRANSFERS(T) \
    OPERATION T __ventus_atomic_add(T *, T); \
    OPERATION T __ventus_atomic_sub(T *, T); \
    OPERATION T __ventus_atomic_and(T *, T); \
    OPERATION T __ventus_atomic_or(T *, T); \
    OPERATION T __ventus_atomic_xor(T *, T); \
    OPERATION T __ventus_atomic_##MIN(T *, T); \
    OPERATION T __ventus_atomic_##MAX(T *, T); \
    INLINE T fetch_add(T *object, T x) { return __ventus_atomic_add(object, x); } \
    INLINE T fetch_sub(T *object, T x) { return __ventus_atomic_sub(object, x); } \
    INLINE T fetch_min(T *object, T x) { return __ventus_atomic_##MIN(object, x); } \
    INLINE T fetch_max(T *object, T x) { return __ventus_atomic_##MAX(object, x); }

ARITHMETIC(int, min, max)
ARITHMETIC(uint, umin, umax)
ARITHMETIC(long, min, max)
ARITHMETIC(ulong, umin, umax)
TRANSFERS(float)
TRANSFERS(double)

#undef OPERATION
#undef TRANSFERS
#undef ARITHMETIC

// An atomic instruction takes any address, so all address spaces share one overload.
#define ATOMIC_OBJECT(pointer) ((Element *)(uint)(pointer))
