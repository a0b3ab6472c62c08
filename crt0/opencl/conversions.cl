// The explicit conversions, with every rounding mode and with saturation.
// Built-ins, by element: convert_char* convert_short* convert_int* convert_long*
// Built-ins, by element: convert_uchar* convert_ushort* convert_uint* convert_ulong*
// Built-ins, by element: convert_half* convert_float* convert_double*

#pragma once
#include "library.h"

// All arguments but the value are constants, so each conversion shrinks to the few operations that it needs.
// An integer result is returned as a ulong, of which the entry keeps the low bits.

#define INTEGER_TO_INTEGER(T) \
    INLINE ulong to_integer(T x, long least, ulong most, bool saturates, int rounding) { \
        if (saturates && x < 0) return x < least ? (T)least : x; \
        return saturates && x > most ? (T)most : x; \
    }

// The narrower integers are promoted to int.
INTEGER_TO_INTEGER(int)
INTEGER_TO_INTEGER(uint)
INTEGER_TO_INTEGER(long)
INTEGER_TO_INTEGER(ulong)

// A `most` that T cannot hold rounds up to a power of two, which is the least value that is out of range.
#define FLOAT_TO_INTEGER(T, SUFFIX) \
    INLINE ulong to_integer(T x, long least, ulong most, bool saturates, int rounding) { \
        if (rounding == ROUND_RTE) x = __builtin_rint##SUFFIX(x); \
        if (rounding == ROUND_RTP) x = __builtin_ceil##SUFFIX(x); \
        if (rounding == ROUND_RTN) x = __builtin_floor##SUFFIX(x); \
        if (saturates && !(x > (T)least)) return x == x ? least : 0; \
        if (saturates && x >= (T)most) return most; \
        if (most <= INT_MAX) return (int)x; \
        if (most == UINT_MAX) return (uint)x; \
        return least < 0 ? (long)x : (ulong)x; \
    }

FLOAT_TO_INTEGER(float, f)
FLOAT_TO_INTEGER(double, )

INLINE ulong to_integer(half x, long least, ulong most, bool saturates, int rounding) {
    return to_integer((float)x, least, most, saturates, rounding);
}

#define convert_char(x) to_integer(x, CHAR_MIN, CHAR_MAX, SATURATES, ROUNDING)
#define convert_short(x) to_integer(x, SHRT_MIN, SHRT_MAX, SATURATES, ROUNDING)
#define convert_int(x) to_integer(x, INT_MIN, INT_MAX, SATURATES, ROUNDING)
#define convert_long(x) to_integer(x, LONG_MIN, LONG_MAX, SATURATES, ROUNDING)
#define convert_uchar(x) to_integer(x, 0, UCHAR_MAX, SATURATES, ROUNDING)
#define convert_ushort(x) to_integer(x, 0, USHRT_MAX, SATURATES, ROUNDING)
#define convert_uint(x) to_integer(x, 0, UINT_MAX, SATURATES, ROUNDING)
#define convert_ulong(x) to_integer(x, 0, ULONG_MAX, SATURATES, ROUNDING)

INLINE bool is_directed(int rounding) { return rounding != ROUND_BY_DEFAULT && rounding != ROUND_RTE; }
INLINE bool rounds_outwards(int rounding, bool is_negative) { return rounding == (is_negative ? ROUND_RTN : ROUND_RTP); }

// The bits that the target cannot hold are cut off, which makes the cast exact. Adding 1 to the bits of a float gives
// the next one away from zero.
#define INTEGER_TO_FLOAT(T, U, COUNT, TARGET, TARGET_BITS, PRECISION) \
    INLINE TARGET to_##TARGET(T x, int rounding) { \
        if (!is_directed(rounding)) return (TARGET)x; \
        U magnitude = x < 0 ? -(U)x : x; \
        U kept = magnitude & ~((U)-1 >> __builtin_clz##COUNT(magnitude | 1) >> 1 >> (PRECISION - 1)); \
        bool steps = (kept != magnitude) & rounds_outwards(rounding, x < 0); \
        TARGET rounded = as_##TARGET(as_##TARGET_BITS((TARGET)kept) + steps); \
        return x < 0 ? -rounded : rounded; \
    }

INTEGER_TO_FLOAT(int, uint, , float, uint, FLT_MANT_DIG)
INTEGER_TO_FLOAT(uint, uint, , float, uint, FLT_MANT_DIG)
INTEGER_TO_FLOAT(long, ulong, l, float, uint, FLT_MANT_DIG)
INTEGER_TO_FLOAT(ulong, ulong, l, float, uint, FLT_MANT_DIG)
INTEGER_TO_FLOAT(long, ulong, l, double, ulong, DBL_MANT_DIG)
INTEGER_TO_FLOAT(ulong, ulong, l, double, ulong, DBL_MANT_DIG)

// The nearest value is taken, and then its neighbour if it lies on the wrong side. A NaN is on neither.
#define NARROWING(T, SUFFIX, TARGET, TARGET_BITS) \
    INLINE TARGET to_##TARGET(T x, int rounding) { \
        TARGET nearest = (TARGET)x; \
        if (!is_directed(rounding)) return nearest; \
        T exact = __builtin_fabs##SUFFIX(x), taken = __builtin_fabs##SUFFIX((T)nearest); \
        int step = rounds_outwards(rounding, x < 0) ? taken < exact : -(taken > exact); \
        return as_##TARGET((TARGET_BITS)(as_##TARGET_BITS(nearest) + step)); \
    }

NARROWING(double, , float, uint)
NARROWING(double, , half, ushort)
NARROWING(float, f, half, ushort)

#define EXACT(T, TARGET) INLINE TARGET to_##TARGET(T x, int rounding) { return (TARGET)x; }
EXACT(half, half)
EXACT(half, float)
EXACT(float, float)
EXACT(half, double)
EXACT(float, double)
EXACT(double, double)
EXACT(int, double)
EXACT(uint, double)

// An integer that a float does not hold exactly is far beyond every half, so rounding twice does no harm.
#define INTEGER_TO_HALF(T) INLINE half to_half(T x, int rounding) { return to_half((float)x, rounding); }
INTEGER_TO_HALF(int)
INTEGER_TO_HALF(uint)
INTEGER_TO_HALF(long)
INTEGER_TO_HALF(ulong)

#define convert_half(x) to_half(x, ROUNDING)
#define convert_float(x) to_float(x, ROUNDING)
#define convert_double(x) to_double(x, ROUNDING)
