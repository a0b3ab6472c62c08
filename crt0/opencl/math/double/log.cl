// The logarithms in double precision, by ln m = 2 atanh((m - 1) / (m + 1)).
// Built-ins of double, by element: log log2 log10 log1p

#pragma once
#include "math/double/extended.h"

// The fit is of 2 atanh(s) / (s ln 2) in s^2, for |s| <= 0.172. Powers need it to 2^-63.
static constant long LOG2_TERMS[] = {
    0x0c40ac0cc11ff71cL, 0x0c3b6a7fc012d201L, 0x0e351722ec7b5280L, 0x10c9a58ae1125f21L, 0x1484b144b5b2b458L,
    0x1a61762a7033dc6dL, 0x24eed8a1df3fdec7L, 0x3d8e13b87407f8acL, 0xb8aa3b295c17f0bcL,
};

// The argument x = 2^exponent * m, where m lies between the roots of a half and of two.
typedef struct {
    int exponent;
    Extended m_minus_one, m_plus_one;
} LogRatio;

INLINE LogRatio log_ratio(Extended x) {
    bool is_above_root = x.significand >> 32 > 0xb504f333;
    ulong m = x.significand >> (is_above_root ? 2 : 1), one = 1UL << 62;
    return (LogRatio){x.exponent + is_above_root, from_signed_digits(m - one, -62), from_digits(false, m + one, -62)};
}

INLINE Extended log2_of_ratio(LogRatio x) {
    bool is_zero_or_infinite = abs(x.exponent) >= EXTENDED_INFINITY.exponent / 2;
    if (is_zero_or_infinite) return with_sign(EXTENDED_INFINITY, x.exponent < 0);
    Extended s = over(x.m_minus_one, x.m_plus_one);
    Extended log2_of_m = times(s, polynomial(to_fixed(times(s, s), 64), TERMS(LOG2_TERMS)));
    return plus(from_signed_digits(x.exponent, 0), log2_of_m);
}

// These two ignore the sign.
INLINE Extended extended_log2(Extended x) { return log2_of_ratio(log_ratio(x)); }
INLINE Extended extended_log(Extended x) { return times(extended_log2(x), EXTENDED_LN2); }

INLINE Extended extended_log1p(Extended x) {
    LogRatio ratio = log_ratio(plus(x, EXTENDED_ONE));
    // The sum has lost the low bits of a small x.
    if (ratio.exponent == 0) ratio.m_minus_one = x;
    return times(log2_of_ratio(ratio), EXTENDED_LN2);
}

INLINE double logarithm_of(double x, Extended log_of_two) {
    return x >= 0 ? nearest_double(times(extended_log2(extended(x)), log_of_two)) : NAN;
}

OUT_OF_LINE double log(double x) { return logarithm_of(x, EXTENDED_LN2); }
OUT_OF_LINE double log2(double x) { return logarithm_of(x, EXTENDED_ONE); }
OUT_OF_LINE double log10(double x) { return logarithm_of(x, (Extended){0x9a209a84fbcff799UL, -2, false}); }
OUT_OF_LINE double log1p(double x) { return x >= -1 ? copysign(nearest_double(extended_log1p(extended(x))), x) : NAN; }
