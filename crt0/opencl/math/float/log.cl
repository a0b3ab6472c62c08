// The logarithms in single precision. Each is a multiple of the exponent, plus a polynomial of the significand.
// Built-ins of float, by element: log log2 log10 log1p

#pragma once
#include "math/float/tools.h"

// The argument x = 2^exponent * (1 + excess), where 1 + excess lies between the roots of a half and of two.
typedef struct {
    float exponent, excess;
} LogArgument;

// The exponent of a normal number's `LogArgument`.
INLINE int log_exponent(float x) { return (int)(as_uint(x) - as_uint(0x1.6ap-1f)) >> 23; }

// x / 2^exponent, where both x and the result are normal or the exponent is zero.
INLINE float without_exponent(float x, int exponent) { return as_float(as_uint(x) - ((uint)exponent << 23)); }

INLINE LogArgument log_argument(float x) {
    int shift = x < FLT_MIN ? 32 : 0;
    float normal = x * two_to_the(shift);
    int exponent = log_exponent(normal);
    return (LogArgument){exponent - shift, without_exponent(normal, exponent) - 1};
}

// ln(1 + f) = f + f * log_tail(f).
INLINE float log_tail(float f) {
    // The fit is of (ln(1 + f) - f) / f^2 from -0.293 to 0.415.
    return f * POLYNOMIAL(f, -0x1.fffff8p-2f, 0x1.55555p-2f, -0x1.000434p-2f, 0x1.99a402p-3f, -0x1.542p-3f, 0x1.226p-3f,
                          -0x1.0f863p-3f, 0x1.094p-3f, -0x1.392p-4f);
}

// The logarithm of x, given the one that holds if x is finite and above zero.
INLINE float with_log_limits(float x, float ordinary) {
    // This keeps an infinity, and makes a quiet NaN of a negative number.
    float limit = x == 0 ? -INFINITY : as_float(min(as_uint(x), 0x7fc00000u));
    return as_uint(x) - 1 < as_uint(FLT_MAX) ? ordinary : limit;
}

INLINE float natural_log(LogArgument argument) {
    float f = argument.excess;
    return fma(argument.exponent, M_LN2_F, fma(log_tail(f), f, f));
}

FUNCTION float log(float x) { return with_log_limits(x, natural_log(log_argument(x))); }

FUNCTION float log2(float x) {
    LogArgument argument = log_argument(x);
    float f = argument.excess;
    float slope = fma(log_tail(f), M_LOG2E_F, 0x1.4ae0cp-26f);
    return with_log_limits(x, argument.exponent + fma(f, M_LOG2E_F, f * slope));
}

FUNCTION float log10(float x) {
    LogArgument argument = log_argument(x);
    float f = argument.excess;
    float slope = fma(log_tail(f), M_LOG10E_F, -0x1.5b235ep-27f);
    float small_terms = fma(f, slope, argument.exponent * -0x1.ec10cp-27f);
    return with_log_limits(x, fma(argument.exponent, 0x1.344136p-2f, fma(f, M_LOG10E_F, small_terms)));
}

// ln((1 + x) * 2^doublings). The excess is taken from x itself, since the sum 1 + x has lost x's low bits.
INLINE float log1p_doubled(float x, int doublings) {
    int exponent = log_exponent(1 + x);
    float excess = without_exponent(x, exponent) + (two_to_the(-min(exponent, 126)) - 1);
    return with_log_limits(1 + x, natural_log((LogArgument){exponent + doublings, excess}));
}

FUNCTION float log1p(float x) { return copysign(log1p_doubled(x, 0), x); }

// The natural logarithm to about 30 bits, by ln(1 + f) = 2 atanh(s) with s = f / (2 + f).
INLINE FloatPair log_as_pair(float x) {
    LogArgument argument = log_argument(x);
    float f = argument.excess, reciprocal = 1 / (2 + f);
    float s = f * reciprocal, square = s * s;
    float twice_s_low = fma(-s, f, fma(s, -2.0f, f)) * (2 * reciprocal);
    // The fit is of (2 atanh(s) - 2 s) / s^3 in s^2, for |s| <= 0.172.
    float tail = POLYNOMIAL(square, 0x1.55557ap-1f, 0x1.995ea6p-2f, 0x1.31e8e4p-2f);
    float small_terms = fma(square * s, tail, fma(twice_s_low, square, twice_s_low));
    // This part of ln 2 is so short that its product with the exponent is exact.
    const float ln2_high = 0x1.62ep-1f, ln2_rest = 0x1.0bfbe8p-15f;
    FloatPair large_terms = exact_sum(argument.exponent * ln2_high, 2 * s);
    FloatPair sum = exact_sum(large_terms.high, large_terms.low + fma(argument.exponent, ln2_rest, small_terms));
    return (FloatPair){with_log_limits(x, sum.high), sum.low};
}
