// The exponential functions in single precision. Each is 2^n times a polynomial of what is left of the argument.
// Built-ins of float, by element: exp exp2 exp10 expm1

#pragma once
#include "math/float/tools.h"

// Beyond this, e^x is zero or infinite even with a factor of 2^20.
#define EXP_LIMIT 128.0f

// The argument x = exponent * ln 2 + rest, where the rest is at most about (ln 2) / 2.
typedef struct {
    int exponent;
    float rest;
} ExpArgument;

INLINE ExpArgument exp_argument(float x) {
    Nearest n = nearest_to_product(x, M_LOG2E_F);
    return (ExpArgument){n.integer, fma(n.value, -LN2_LOW, fma(n.value, -M_LN2_F, x))};
}

INLINE float exp_of_rest(float r) {
    // The fit is of (e^r - 1 - r) / r^2 for |r| <= 0.347.
    float tail = POLYNOMIAL(r, 0x1.fffffcp-2f, 0x1.555492p-3f, 0x1.5558b8p-5f, 0x1.124p-7f, 0x1.6a8p-10f);
    return fma(fma(tail, r, 1.0f), r, 1.0f);
}

FUNCTION float exp(float x) {
    ExpArgument argument = exp_argument(limited_to(x, EXP_LIMIT));
    return times_two_to_the(exp_of_rest(argument.rest), argument.exponent);
}

// factor * e^x, which underflows or overflows only if the product does.
INLINE float scaled_exp(float factor, FloatPair x) {
    ExpArgument argument = exp_argument(limited_to(x.high, EXP_LIMIT));
    float rest = argument.rest + (fabs(x.high) > EXP_LIMIT ? 0 : x.low);
    return times_two_to_the(factor * exp_of_rest(rest), argument.exponent);
}

FUNCTION float exp2(float x) {
    x = limited_to(x, 192);
    Nearest n = nearest_to_product(x, 1);
    float r = x - n.value;
    // The fit is of (2^r - 1) / r for |r| <= 0.5.
    float tail = POLYNOMIAL(r, 0x1.62e43p-1f, 0x1.ebfbdcp-3f, 0x1.c6af7cp-5f, 0x1.3b2dep-7f, 0x1.5f082ep-10f,
                            0x1.416p-13f);
    return times_two_to_the(fma(tail, r, 1.0f), n.integer);
}

FUNCTION float exp10(float x) {
    x = limited_to(x, 64);
    Nearest n = nearest_to_product(x, 0x1.a934fp1f);
    float r = fma(n.value, 0x1.ec10cp-27f, fma(n.value, -0x1.344136p-2f, x));
    // The fit is of (10^r - 1) / r for |r| <= 0.151.
    float tail = POLYNOMIAL(r, 0x1.26bb1cp1f, 0x1.53524ap1f, 0x1.046f9ap1f, 0x1.2bep0f, 0x1.1572ap-1f, 0x1.9d6p-3f);
    return times_two_to_the(fma(tail, r, 1.0f), n.integer);
}

INLINE float expm1_of_rest(float r) {
    // The fit is of (e^r - 1 - r) / r^2 for |r| <= 0.347. It has a term more than that of `exp_of_rest`.
    float tail = POLYNOMIAL(r, 0.5f, 0x1.555554p-3f, 0x1.5554f8p-5f, 0x1.112p-7f, 0x1.6d4p-10f, 0x1.804p-13f);
    return fma(tail * r, r, r);
}

FUNCTION float expm1(float x) {
    ExpArgument argument = exp_argument(min(max(x, -20.0f), 89.0f));
    // 2^128 is no float, so the largest results are worked out as their halves.
    int exponent = min(argument.exponent, 127);
    float scale = two_to_the(exponent);
    return copysign(fma(expm1_of_rest(argument.rest), scale, scale - 1) * two_to_the(argument.exponent - exponent), x);
}
