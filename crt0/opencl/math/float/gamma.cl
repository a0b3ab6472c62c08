// The gamma function and its logarithm in single precision. A negative argument is reflected, by
// gamma(-a) = pi / (sinpi(-a) gamma(a + 1)).
// Built-ins of float, by element: tgamma lgamma lgamma_r

#pragma once
#include "math/float/exp.cl"
#include "math/float/log.cl"
#include "math/float/trigonometric.cl"

// ln gamma(a) from 1 to 3, and ln gamma(a + 1) below 1. The zeros at 1 and 2 are factors, so they cost no accuracy.
INLINE float small_log_gamma(float a) {
    float less_one = a < 1 ? a : a - 1, less_two = less_one - 1;
    // The fit is of ln gamma(2 + t) / (t (t + 1)) for |t| <= 1.
    float factor = POLYNOMIAL(less_two, 0x1.b0ee6p-2f, -0x1.9ae64ap-4f, 0x1.0e0dd4p-5f, -0x1.95d44ap-7f, 0x1.472508p-8f,
                              -0x1.138p-9f, 0x1.eecd28p-11f, -0x1.bf8p-12f, 0x1.12cp-13f, -0x1.a8p-15f, 0x1.47ap-14f,
                              -0x1.4c6p-15f);
    // Adding zero makes the zeros positive.
    return fma(less_one * less_two, factor, 0.0f);
}

// What Stirling's (a - 1/2) ln a - a lacks of ln gamma(a), for a >= 3.
INLINE float stirling_correction(float a) {
    float w = 1 / a;
    // The fit is of (the correction - ln(2 pi) / 2) / w in w^2.
    return fma(w, POLYNOMIAL(w * w, 0x1.555544p-4f, -0x1.6b8p-9f, 0x1.7p-11f), 0x1.d67f1cp-1f);
}

OUT_OF_LINE float tgamma(float x) {
    // From 64 on, every result is zero or infinite.
    float a = min(fabs(x), 64.0f);
    FloatPair logarithm;
    if (a < 3) {
        logarithm = (FloatPair){small_log_gamma(a), 0};
    } else {
        FloatPair product = pair_product(log_as_pair(a), a - 0.5f), less_a = exact_sum(product.high, -a);
        FloatPair sum = exact_sum(less_a.high, stirling_correction(a));
        logarithm = (FloatPair){sum.high, product.low + less_a.low + sum.low};
    }
    bool is_whole = rint(x) == x;
    if (x < 0) {
        float factor = M_PI_F / (sinpi(x) * max(a, 1.0f));
        return is_whole ? NAN : scaled_exp(factor, (FloatPair){-logarithm.high, -logarithm.low});
    }
    float result = scaled_exp(a < 1 ? 1 / x : 1, logarithm);
    // This makes the small factorials exact.
    return is_whole ? rint(result) : result;
}

OUT_OF_LINE float lgamma(float x) {
    float a = fabs(x), log_a = log(a);
    float result = a < 3 ? small_log_gamma(a) : fma(a - 0.5f, log_a - 1, stirling_correction(a) - 0.5f);
    if (x < 0) {
        if (rint(x) == x) return INFINITY;
        return -log(fabs(sinpi(x)) * M_1_PI_F * max(a, 1.0f)) - result;
    }
    return a < 1 ? result - log_a : result;
}

#define REAL float
#include "math/gamma_sign.inc"
#undef REAL
