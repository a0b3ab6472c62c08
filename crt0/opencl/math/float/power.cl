// Powers and roots in single precision.
// Built-ins of float, by element: pow powr pown rootn cbrt

#pragma once
#include "math/float/exp.cl"
#include "math/float/log.cl"

INLINE float power_of_magnitude(float x, float y) { return scaled_exp(1, pair_product(log_as_pair(x), y)); }

INLINE float power_of_magnitude(float x, FloatPair y) {
    FloatPair logarithm = log_as_pair(x), product = pair_product(logarithm, y.high);
    return scaled_exp(1, (FloatPair){product.high, fma(logarithm.high, y.low, product.low)});
}

// One float cannot hold every int.
INLINE float power_of_magnitude(float x, int n) { return power_of_magnitude(x, exact_sum(n & ~0xff, n & 0xff)); }

INLINE float root_of_magnitude(float x, int n) {
    float reciprocal = 1.0f / n;
    return power_of_magnitude(x, (FloatPair){reciprocal, fma(-reciprocal, (float)n, 1.0f) * reciprocal});
}

#define REAL float
#include "math/power.inc"
#undef REAL

FUNCTION float cbrt(float x) {
    // Scaling a small number up keeps the residuals below from underflowing.
    int shift = fabs(x) < 1 ? 32 : 0;
    float a = fabs(x) * two_to_the(3 * shift);
    // A third of the bits, negated, guesses a^(-1/3) to within 3.5%. The series of (1 - miss)^(-1/3) improves it.
    float inverse = as_float(0x54a23000 - as_uint(a) / 3);
    float miss = fma(a * inverse * inverse, -inverse, 1.0f);
    inverse *= POLYNOMIAL(miss, 1, 1.0f / 3, 2.0f / 9, 14.0f / 81);
    // One step of Newton's method finishes the root.
    float slope = inverse * inverse, root = a * slope;
    root = fma(fma(root * root, -root, a), slope * (1.0f / 3), root);
    return is_finite_and_not_zero(x) ? copysign(root * two_to_the(-shift), x) : x;
}
