// The hyperbolic functions and their inverses in single precision.
// Built-ins of float, by element: sinh cosh tanh asinh acosh atanh

#pragma once
#include "math/float/exp.cl"
#include "math/float/log.cl"

// (e^a + sign * e^-a) / 2. With a = n ln 2 + r, that is 2^(n - 1) times
// (1 + sign / 4^n) cosh r + (1 - sign / 4^n) sinh r, which needs no division and does not cancel near zero.
INLINE float mean_of_exponentials(float a, float sign) {
    ExpArgument argument = exp_argument(min(a, EXP_LIMIT));
    float r = argument.rest, square = r * r;
    // The fits are of (sinh r - r) / r^3 and (cosh r - 1) / r^2 in r^2, for |r| <= 0.347.
    float sinh_r = fma(r * square, POLYNOMIAL(square, 0x1.555556p-3f, 0x1.11p-7f, 0x1.c78p-13f), r);
    float cosh_r_less_one = square * POLYNOMIAL(square, 0.5f, 0x1.5554e6p-5f, 0x1.6d4p-10f);
    float mirrored = sign * two_to_the(-2 * min(argument.exponent, 15));
    float even = 1 + mirrored, odd = 1 - mirrored;
    return times_two_to_the(even + fma(odd, sinh_r, even * cosh_r_less_one), argument.exponent - 1);
}

FUNCTION float sinh(float x) { return copysign(mean_of_exponentials(fabs(x), -1), x); }
FUNCTION float cosh(float x) { return mean_of_exponentials(fabs(x), 1); }

FUNCTION float tanh(float x) {
    ExpArgument argument = exp_argument(2 * min(fabs(x), 10.0f));
    float scale = two_to_the(argument.exponent);
    float less_one = fma(expm1_of_rest(argument.rest), scale, scale - 1);
    return copysign(less_one / (less_one + 2), x);
}

// From here on, asinh x and acosh x are ln 2x to within the rounding.
#define ASYMPTOTIC_FROM 0x1p12f

FUNCTION float asinh(float x) {
    float a = fabs(x);
    bool is_large = a > ASYMPTOTIC_FROM;
    float less_one = is_large ? a - 1 : fma(a, a / (1 + sqrt(fma(a, a, 1.0f))), a);
    return copysign(log1p_doubled(less_one, is_large), x);
}

FUNCTION float acosh(float x) {
    float t = x - 1;
    bool is_large = x > ASYMPTOTIC_FROM;
    float less_one = is_large ? t : t + sqrt(fma(t, t, 2 * t));
    return x < 1 ? NAN : log1p_doubled(less_one, is_large);
}

FUNCTION float atanh(float x) {
    float a = fabs(x);
    return copysign(0.5f * log1p_doubled(2 * a / (1 - a), 0), x);
}
