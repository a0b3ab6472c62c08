// The integer functions.
// Built-ins of integers, by element: abs abs_diff add_sat sub_sat hadd rhadd min max clamp clz ctz popcount rotate
// Built-ins of integers, by element: mul_hi mad_hi mad_sat mul24 mad24 upsample

#pragma once
#include "library.h"

// T is the type and U its unsigned twin, in which arithmetic may wrap. W is the unsigned type that has at least 32
// bits, for which clang's functions that count bits have the suffix COUNT.
#define FOR_EVERY_WIDTH(T, U, W, COUNT, LEAST, MOST) \
    INLINE T min(T x, T y) { return y < x ? y : x; } \
    INLINE T max(T x, T y) { return x < y ? y : x; } \
    INLINE T clamp(T x, T low, T high) { return min(max(x, low), high); } \
    INLINE U abs(T x) { return x < 0 ? -(U)x : x; } \
    INLINE U abs_diff(T x, T y) { return (U)max(x, y) - (U)min(x, y); } \
    INLINE T hadd(T x, T y) { return (x & y) + ((x ^ y) >> 1); } \
    INLINE T rhadd(T x, T y) { return (x | y) - ((x ^ y) >> 1); } \
    INLINE T add_sat(T x, T y) { \
        T sum; \
        return __builtin_add_overflow(x, y, &sum) ? (y < 0 ? LEAST : MOST) : sum; \
    } \
    INLINE T sub_sat(T x, T y) { \
        T difference; \
        return __builtin_sub_overflow(x, y, &difference) ? (y < 0 ? MOST : LEAST) : difference; \
    } \
    INLINE T clz(T x) { return x == 0 ? BITS(T) : __builtin_clz##COUNT((U)x) - (BITS(W) - BITS(T)); } \
    INLINE T ctz(T x) { return x == 0 ? BITS(T) : __builtin_ctz##COUNT((U)x); } \
    INLINE T popcount(T x) { return __builtin_popcount##COUNT((U)x); } \
    INLINE T rotate(T x, T by) { return (W)(U)x << ((U)by & (BITS(T) - 1)) | (W)(U)x >> (-(U)by & (BITS(T) - 1)); }
#define BITS(T) (8 * (int)sizeof(T))

FOR_EVERY_WIDTH(char, uchar, uint, , CHAR_MIN, CHAR_MAX)
FOR_EVERY_WIDTH(uchar, uchar, uint, , 0, UCHAR_MAX)
FOR_EVERY_WIDTH(short, ushort, uint, , SHRT_MIN, SHRT_MAX)
FOR_EVERY_WIDTH(ushort, ushort, uint, , 0, USHRT_MAX)
FOR_EVERY_WIDTH(int, uint, uint, , INT_MIN, INT_MAX)
FOR_EVERY_WIDTH(uint, uint, uint, , 0, UINT_MAX)
FOR_EVERY_WIDTH(long, ulong, ulong, l, LONG_MIN, LONG_MAX)
FOR_EVERY_WIDTH(ulong, ulong, ulong, l, 0, ULONG_MAX)

// DOUBLE has twice the bits of T, so it holds any product and one more term.
#define WITH_A_WIDER_TYPE(T, U, DOUBLE, LEAST, MOST) \
    INLINE T mul_hi(T x, T y) { return (DOUBLE)x * y >> BITS(T); } \
    INLINE T mad_hi(T x, T y, T z) { return (U)mul_hi(x, y) + (U)z; } \
    INLINE T mad_sat(T x, T y, T z) { return clamp((DOUBLE)((DOUBLE)x * y + z), (DOUBLE)LEAST, (DOUBLE)MOST); } \
    INLINE DOUBLE upsample(T high, U low) { return (DOUBLE)high << BITS(T) | low; }

WITH_A_WIDER_TYPE(char, uchar, short, CHAR_MIN, CHAR_MAX)
WITH_A_WIDER_TYPE(uchar, uchar, ushort, 0, UCHAR_MAX)
WITH_A_WIDER_TYPE(short, ushort, int, SHRT_MIN, SHRT_MAX)
WITH_A_WIDER_TYPE(ushort, ushort, uint, 0, USHRT_MAX)
WITH_A_WIDER_TYPE(int, uint, long, INT_MIN, INT_MAX)
WITH_A_WIDER_TYPE(uint, uint, ulong, 0, UINT_MAX)

FUNCTION ulong mul_hi(ulong x, ulong y) {
    ulong x_low = (uint)x, x_high = x >> 32, y_low = (uint)y, y_high = y >> 32;
    ulong first = x_high * y_low + (x_low * y_low >> 32), second = x_low * y_high + (uint)first;
    return x_high * y_high + (first >> 32) + (second >> 32);
}

// A negative factor that is read as unsigned is 2^64 too large, which adds the other factor to the high half.
FUNCTION long mul_hi(long x, long y) { return mul_hi((ulong)x, (ulong)y) - (x < 0 ? y : 0) - (y < 0 ? x : 0); }

INLINE ulong mad_hi(ulong x, ulong y, ulong z) { return mul_hi(x, y) + z; }
INLINE long mad_hi(long x, long y, long z) { return (ulong)mul_hi(x, y) + z; }

FUNCTION ulong mad_sat(ulong x, ulong y, ulong z) { return mul_hi(x, y) != 0 ? ULONG_MAX : add_sat(x * y, z); }

// The exact result has 128 bits, and fits if its high half only repeats the sign of its low one.
FUNCTION long mad_sat(long x, long y, long z) {
    ulong low = (ulong)x * y + z;
    long high = mul_hi(x, y) + (z >> 63) + (low < (ulong)z);
    return high == (long)low >> 63 ? low : high < 0 ? LONG_MIN : LONG_MAX;
}

// The result for factors of more than 24 bits is the implementation's choice, and here it is the ordinary product.
INLINE uint mul24(uint x, uint y) { return x * y; }
INLINE int mul24(int x, int y) { return (uint)x * y; }
INLINE uint mad24(uint x, uint y, uint z) { return x * y + z; }
INLINE int mad24(int x, int y, int z) { return (uint)x * y + z; }

#undef BITS
