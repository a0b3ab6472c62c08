// The names that a template uses. A template is an `.inc` file, included once for each type with REAL defined as
// `half`, `float` or `double`.

#pragma once
#include "integer.cl"
#include "library.h"

#define JOINED(first, second) first##second
#define JOIN(first, second) JOINED(first, second)

// The unsigned and the signed integer of the same width.
#define REAL_BITS JOIN(BITS_OF_, REAL)
#define BITS_OF_half ushort
#define BITS_OF_float uint
#define BITS_OF_double ulong
#define REAL_SIGNED JOIN(SIGNED_OF_, REAL)
#define SIGNED_OF_half short
#define SIGNED_OF_float int
#define SIGNED_OF_double long

#define REAL_FRACTION_BITS JOIN(FRACTION_BITS_OF_, REAL)
#define FRACTION_BITS_OF_half 10
#define FRACTION_BITS_OF_float 23
#define FRACTION_BITS_OF_double 52
#define REAL_EXPONENT_BITS (8 * (int)sizeof(REAL) - 1 - REAL_FRACTION_BITS)
#define REAL_BIAS ((1 << (REAL_EXPONENT_BITS - 1)) - 1)

#define REAL_FROM_BITS(bits) __builtin_astype((REAL_BITS)(bits), REAL)
#define REAL_TO_BITS(x) __builtin_astype((REAL)(x), REAL_BITS)
// The exponent must be that of a normal number.
#define REAL_POWER_OF_TWO(exponent) REAL_FROM_BITS((REAL_BITS)((exponent) + REAL_BIAS) << REAL_FRACTION_BITS)

// clang's own form of an operation, which our compiler lowers.
#define REAL_INTRINSIC(name) JOIN(__builtin_##name, JOIN(SUFFIX_OF_, REAL))
#define SUFFIX_OF_half f16
#define SUFFIX_OF_float f
#define SUFFIX_OF_double
