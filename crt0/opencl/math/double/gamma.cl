// The gamma function and its logarithm in double precision. A negative argument is reflected, by
// gamma(-a) = pi / (sinpi(-a) gamma(a + 1)).
// Built-ins of double, by element: tgamma lgamma lgamma_r

#pragma once
#include "math/double/exp.cl"
#include "math/double/log.cl"
#include "math/double/trigonometric.cl"

// The fit is of ln gamma(x) / ((x - 1) (x - 2)) in (x - 2) / 2, from 1 to 3.
static constant long LOG_GAMMA_TERMS[] = {
    0x06cd506acbbb5f82L, -0x0700d4d07b0163aeL, -0x051c9c395fa87bdaL, 0x053fd0e0c8ecb1f1L, 0x049f68f7acd2e81fL,
    -0x04c40fc0a71ee811L, 0x001a42ed47997403L, -0x001f849c85b95e9dL, 0x01ab61d229b7fd3eL, -0x01bdb9f4ce42d8d2L,
    0x017c7b8a8a6fa063L, -0x018ff67cc7ad32ddL, 0x01b2c54c4271a50cL, -0x01cb3ff70f304548L, 0x01e541e1a332ad72L,
    -0x02044605480cc164L, 0x0227c9910196f9aaL, -0x0250a221e325d521L, 0x02805e1451bdb75eL, -0x02b90d5eda0cdff1L,
    0x02fdae67a4397e6fL, -0x0352d48072ede745L, 0x03bfd79f1c0036dbL, -0x04514487e566a1b2L, 0x051e5d214ea9fa99L,
    -0x06573888ea74928cL, 0x087064ef949a9807L, -0x0cd73284f5084ee2L, 0x1b0ee6072093ce17L,
};

// The fit is of a (ln gamma(a) - (a - 1/2) ln a + a - ln(2 pi) / 2) in 4 / a^2 - 1/4, for a >= 3.
static constant long STIRLING_TERMS[] = {
    0x000001a9d13f3a82L, -0x000000bbf37eb5c4L, 0x000000834b3e3559L, -0x000000a155ef7483L, 0x000000bcee4f430aL,
    -0x000000fa406ea8e2L, 0x0000018ab6a633f1L, -0x00000301c756f658L, 0x000007b818384e71L, -0x00001cbc3bb62600L,
    0x0000b70473d7c630L, -0x000aff431ee92748L, 0x05528998bf5e2a3dL,
};

// ln gamma(a) from 1 on, and ln gamma(a + 1) below 1.
INLINE Extended shifted_log_gamma(Extended a) {
    if (has_smaller_magnitude(a, from_digits(false, 3, 0))) {
        Extended less_one = a.exponent < 0 ? a : minus(a, EXTENDED_ONE), less_two = minus(less_one, EXTENDED_ONE);
        return times(times(less_one, less_two), polynomial(to_fixed(less_one, 63) - BIT_63, TERMS(LOG_GAMMA_TERMS)));
    }
    const Extended half_log_two_pi = (Extended){0xeb3f8e4325f5a535UL, -1, false};
    Extended w = over(EXTENDED_ONE, a);
    Extended series = times(w, polynomial(to_fixed(times(w, w), 66) - BIT_63 / 2, TERMS(STIRLING_TERMS)));
    Extended stirling = minus(times(minus(a, doubled(EXTENDED_ONE, -1)), extended_log(a)), a);
    return plus(stirling, plus(half_log_two_pi, series));
}

// gamma(x) = e^logarithm / divisor.
typedef struct {
    Extended logarithm, divisor;
} GammaParts;

INLINE GammaParts gamma_parts(double x) {
    Extended a = extended(fabs(x)), logarithm = shifted_log_gamma(a);
    if (x >= 0) return (GammaParts){logarithm, a.exponent < 0 ? extended(x) : EXTENDED_ONE};
    Extended divisor = negative_of(times(sine_of(angle_of_half_turns(-x)), EXTENDED_1_PI));
    return (GammaParts){negative_of(logarithm), a.exponent < 0 ? divisor : times(divisor, a)};
}

OUT_OF_LINE double tgamma(double x) {
    if (x < 0 && trunc(x) == x) return NAN;
    GammaParts parts = gamma_parts(x);
    return result_for(x, over(extended_exp(parts.logarithm), parts.divisor));
}

OUT_OF_LINE double lgamma(double x) {
    if (x < 0 && trunc(x) == x) return INFINITY;
    if (x == 1 || x == 2) return 0;
    GammaParts parts = gamma_parts(x);
    return result_for(x, x >= 1 ? parts.logarithm : minus(parts.logarithm, extended_log(parts.divisor)));
}

#define REAL double
#include "math/gamma_sign.inc"
#undef REAL
