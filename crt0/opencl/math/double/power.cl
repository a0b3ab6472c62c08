// Powers and roots in double precision.
// Built-ins of double, by element: pow powr pown rootn cbrt

#pragma once
#include "math/double/exp.cl"
#include "math/double/log.cl"

OUT_OF_LINE double power_of_magnitude(double x, double y) {
    bool is_zero_times_infinity = (y == 0 && !is_finite_and_not_zero(x)) || (x == 1 && __builtin_isinf(y));
    if (__builtin_isunordered(x, y) || is_zero_times_infinity) return NAN;
    return nearest_double(extended_exp2(times(extended_log2(extended(x)), extended(y))));
}

INLINE double power_of_magnitude(double x, int n) { return power_of_magnitude(x, (double)n); }

OUT_OF_LINE double root_of_magnitude(double x, int n) {
    return result_for(x, extended_exp2(over(extended_log2(extended(x)), from_signed_digits(n, 0))));
}

#define REAL double
#include "math/power.inc"
#undef REAL

// Whole thirds of the exponent bypass the logarithm, in which they would take up bits.
OUT_OF_LINE double cbrt(double x) {
    if (!is_finite_and_not_zero(x)) return x;
    const Extended third = (Extended){0xaaaaaaaaaaaaaaabUL, -2, false};
    Extended a = extended(x);
    int thirds = a.exponent / 3;
    Extended root = extended_exp2(times(extended_log2(doubled(a, -3 * thirds)), third));
    return copysign(nearest_double(doubled(root, thirds)), x);
}
