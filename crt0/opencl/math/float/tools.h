// What the functions of single precision share. They use only floats and 32-bit integers, and they select rather than
// branch, since the lanes of a warp would take both sides.
//
// Each polynomial is a minimax fit, by Lawson's iteration on Chebyshev nodes, of the function that its comment names,
// weighted for the relative error of the result. The coefficients were rounded from the lowest up, and the rest fitted
// again each time. Those that could bear it were cut to 12 bits, which one instruction loads.

#pragma once
#include "math/basic.cl"

// The coefficients start with the constant term.
#define POLYNOMIAL(x, ...) ({ float terms[] = {__VA_ARGS__}; horner(x, terms, sizeof terms / sizeof(float)); })

INLINE float horner(float x, const float *coefficients, int count) {
    float sum = coefficients[count - 1];
    UNROLLED for (int i = count - 2; i >= 0; i--) sum = fma(sum, x, coefficients[i]);
    return sum;
}

// The nearest integer to a product, in both types.
typedef struct {
    float value;
    int integer;
} Nearest;

// The product must be below 2^22. Adding a large number rounds it, and leaves the integer in the sum's low bits.
INLINE Nearest nearest_to_product(float x, float y) {
    const float large = 0x1.8p23f;
    float sum = fma(x, y, large);
    return (Nearest){sum - large, as_uint(sum) - as_uint(large)};
}

// A NaN stays one.
INLINE float limited_to(float x, float most) { return fabs(x) > most ? copysign(most, x) : x; }

INLINE float negated_if(bool condition, float x) { return as_float(as_uint(x) ^ (uint)condition << 31); }

// The exponent is from -126 to 127.
INLINE float two_to_the(int exponent) { return as_float((uint)(exponent + 127) << 23); }

// The exponent is from -252 to 254. For an x near 1 only the second product rounds, even if it is subnormal.
INLINE float times_two_to_the(float x, int exponent) {
    uint both_fields = exponent + 2 * 127, first = both_fields >> 1 << 23;
    return x * as_float(first) * as_float((both_fields << 23) - first);
}

// The unevaluated sum of a float and its rounding error, which together hold about twice the bits.
typedef struct {
    float high, low;
} FloatPair;

// The exponent of `large` must be at least that of `small`, unless it is zero.
INLINE FloatPair exact_sum(float large, float small) {
    float sum = large + small;
    return (FloatPair){sum, large - sum + small};
}

INLINE FloatPair pair_product(FloatPair x, float y) {
    float product = x.high * y;
    return (FloatPair){product, fma(x.low, y, fma(x.high, y, -product))};
}

// These constants are what their floats lack.
#define LN2_LOW -0x1.05c61p-29f
#define PI_LOW -0x1.777a5cp-24f
