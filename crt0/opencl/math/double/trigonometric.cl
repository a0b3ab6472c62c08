// The trigonometric functions in double precision.
// Built-ins of double, by element: sin cos tan sincos sinpi cospi tanpi

#pragma once
#include "math/double/extended.h"
#include "math/two_over_pi.h"

// The fits are of sin(t pi / 2) / t and cos(t pi / 2) in t^2, for |t| <= 1/2.
static constant long SINE_AND_COSINE_TERMS[2][8] = {
    {-0x00000000b62dc3afL, 0x0000003d1dda25dcL, -0x00000f183a5a7f98L, 0x0002a0f0690b97b0L, -0x004cb4b3398ab089L,
     0x0519af19dd6ab648L, -0x295779cc4b7ca577L, 0x6487ed5110b4611aL},
    {-0x00000006c992e855L, 0x000001f9cc41140cL, -0x000069b47b1e41b0L, 0x000f0fa8341aaf0aL, -0x0155d3c7e3c90f7eL,
     0x103c1f081b5aac33L, -0x4ef4f326f9177922L, 0x4000000000000000L},
};

// An angle in quarter turns: the nearest whole number of them, and the rest.
typedef struct {
    uint quarters;
    Extended rest;
} DoubleAngle;

INLINE ulong turns_long(int exponent, int index) {
    return (ulong)turns_word(exponent, 2 * index) << 32 | turns_word(exponent, 2 * index + 1);
}

// The argument is finite and has no sign. This is Payne and Hanek's method: the significand times 192 bits of 2 / pi,
// of which the leading 128 are kept. No double is within 2^-62 of a quarter turn, so the rest still has 64.
INLINE DoubleAngle angle_of_radians(double x) {
    Extended a = extended(x);
    if (a.exponent < -1) return (DoubleAngle){0, doubled(times(a, EXTENDED_1_PI), 1)};
    int exponent = a.exponent - 63;
    Wide middle = wide_product(a.significand, turns_long(exponent, 1));
    ulong low = middle.low + wide_product(a.significand, turns_long(exponent, 2)).high;
    ulong turns = a.significand * turns_long(exponent, 0) + middle.high + (low < middle.low);

    ulong part = turns << 2 | low >> 62, part_low = low << 2;
    bool is_negative = part >> 63;
    if (is_negative) {
        part = ~part;
        part_low = ~part_low;
    }
    int zeros = __builtin_clzl(part | 1);
    Extended rest = {part << zeros | part_low >> (64 - zeros), -1 - zeros, is_negative};
    return (DoubleAngle){(turns >> 62) + is_negative, rest};
}

// The angle x * pi, where x is finite and has no sign.
INLINE DoubleAngle angle_of_half_turns(double x) {
    Extended quarters = doubled(extended(x), 1);
    if (quarters.exponent < -1) return (DoubleAngle){0, quarters};
    return (DoubleAngle){(to_fixed(quarters, 1) + 1) / 2, from_signed_digits(to_fixed(quarters, 64), -64)};
}

// A zero is positive, which gives the zeros and the poles the signs that OpenCL prescribes.
INLINE Extended sine_of(DoubleAngle angle) {
    bool is_odd = angle.quarters & 1;
    Extended sum = polynomial(to_fixed(times(angle.rest, angle.rest), 64), TERMS(SINE_AND_COSINE_TERMS[is_odd]));
    Extended sine = is_odd ? sum : times(sum, angle.rest);
    return with_sign(sine, sine.significand != 0 && sine.is_negative != (bool)(angle.quarters & 2));
}

INLINE Extended cosine_of(DoubleAngle angle) { return sine_of((DoubleAngle){angle.quarters + 1, angle.rest}); }
INLINE Extended tangent_of(DoubleAngle angle) { return over(sine_of(angle), cosine_of(angle)); }

// The value at x of an odd function, given that at |x|.
INLINE double odd_result(double x, Extended result) {
    return nearest_double(is_sign_set(x) ? negative_of(result) : result);
}

OUT_OF_LINE double sin(double x) {
    return __builtin_isfinite(x) ? odd_result(x, sine_of(angle_of_radians(fabs(x)))) : NAN;
}

OUT_OF_LINE double cos(double x) {
    return __builtin_isfinite(x) ? nearest_double(cosine_of(angle_of_radians(fabs(x)))) : NAN;
}

OUT_OF_LINE double tan(double x) {
    return __builtin_isfinite(x) ? odd_result(x, tangent_of(angle_of_radians(fabs(x)))) : NAN;
}

OUT_OF_LINE double2 sine_and_cosine(double x) {
    if (!__builtin_isfinite(x)) return NAN;
    DoubleAngle angle = angle_of_radians(fabs(x));
    return (double2)(odd_result(x, sine_of(angle)), nearest_double(cosine_of(angle)));
}

FUNCTION double sincos(double x, double *cosine) {
    double2 both = sine_and_cosine(x);
    *cosine = both.y;
    return both.x;
}

OUT_OF_LINE double sinpi(double x) {
    return __builtin_isfinite(x) ? odd_result(x, sine_of(angle_of_half_turns(fabs(x)))) : NAN;
}

OUT_OF_LINE double cospi(double x) {
    return __builtin_isfinite(x) ? nearest_double(cosine_of(angle_of_half_turns(fabs(x)))) : NAN;
}

OUT_OF_LINE double tanpi(double x) {
    return __builtin_isfinite(x) ? odd_result(x, tangent_of(angle_of_half_turns(fabs(x)))) : NAN;
}
