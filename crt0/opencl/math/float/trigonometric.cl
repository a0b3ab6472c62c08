// The trigonometric functions in single precision.
// Built-ins of float, by element: sin cos tan sincos sinpi cospi tanpi

#pragma once
#include "math/float/tools.h"
#include "math/two_over_pi.h"

// An angle as a number of quarter turns and the rest, which is at most about pi / 4 radians.
typedef struct {
    uint quarters;
    float rest;
} FloatAngle;

// Payne and Hanek's method: the significand times 96 bits of 2 / pi, of which the leading 64 are kept.
OUT_OF_LINE FloatAngle large_angle(float a) {
    if (a == INFINITY) return (FloatAngle){0, NAN};
    int exponent = (as_int(a) >> 23) - 150;
    ulong significand = (as_uint(a) & 0x7fffff) | 0x800000;
    ulong turns = (significand * turns_word(exponent, 0) << 32) + significand * turns_word(exponent, 1) +
                  (significand * turns_word(exponent, 2) >> 32);
    // The part of a quarter turn has a sign, and is converted in pieces that floats hold exactly.
    long part = turns << 2;
    FloatPair rest = exact_sum((int)(part >> 40) * 0x1p-24f, (int)(part >> 16 & 0xffffff) * 0x1p-48f);
    float low = fma((float)(int)(part & 0xffff), 0x1p-64f, rest.low);
    float small_terms = fma(rest.high, PI_LOW / 2, low * M_PI_2_F);
    return (FloatAngle){(turns + (1UL << 61)) >> 62, fma(rest.high, M_PI_2_F, small_terms)};
}

// The argument has no sign. Cody and Waite's method takes multiples of pi / 2 away in three parts.
INLINE FloatAngle angle_of_radians(float a) {
    if (a > 0x1p16f) return large_angle(a);
    Nearest n = nearest_to_product(a, M_2_PI_F);
    float rest = fma(n.value, -PI_LOW / 2, fma(n.value, -M_PI_2_F, a));
    return (FloatAngle){n.integer, fma(n.value, 0x1.ee59dap-50f, rest)};
}

// The angle a * pi, where a has no sign.
INLINE FloatAngle angle_of_half_turns(float a) {
    // Adding 2^24 rounds to an even number, which every larger float already is.
    float large = a < 0x1p24f ? 0x1p24f : 0;
    float within_turn = a - (a + large - large);
    Nearest n = nearest_to_product(within_turn, 2);
    float rest = fma(n.value, -0.5f, within_turn);
    return (FloatAngle){n.integer, fma(rest, M_PI_F, rest * PI_LOW)};
}

INLINE float sine_of(FloatAngle angle) {
    float r = angle.rest, square = r * r;
    // The fits are of (sin r - r) / r^3 and (cos r - 1) / r^2 in r^2, for |r| <= 0.79.
    float sine = fma(r * square, POLYNOMIAL(square, -0x1.555544p-3f, 0x1.1106c6p-7f, -0x1.992p-13f), r);
    float cosine = fma(square, POLYNOMIAL(square, -0.5f, 0x1.55554ap-5f, -0x1.6c0c1ep-10f, 0x1.99ep-16f), 1.0f);
    return negated_if(angle.quarters & 2, angle.quarters & 1 ? cosine : sine);
}

INLINE float cosine_of(FloatAngle angle) { return sine_of((FloatAngle){angle.quarters + 1, angle.rest}); }

FUNCTION float sin(float x) { return negated_if(is_sign_set(x), sine_of(angle_of_radians(fabs(x)))); }
FUNCTION float cos(float x) { return cosine_of(angle_of_radians(fabs(x))); }

FUNCTION float sincos(float x, float *cosine) {
    FloatAngle angle = angle_of_radians(fabs(x));
    *cosine = cosine_of(angle);
    return negated_if(is_sign_set(x), sine_of(angle));
}

FUNCTION float tan(float x) {
    FloatAngle angle = angle_of_radians(fabs(x));
    float r = angle.rest, square = r * r;
    // The fit is of (tan r - r) / r^3 in r^2, for |r| <= 0.79.
    float tangent = fma(r * square, POLYNOMIAL(square, 0x1.5554d4p-2f, 0x1.112ffp-3f, 0x1.b54p-5f, 0x1.926ffcp-6f,
                                               0x1.7c4p-9f, 0x1.37e398p-7f), r);
    return negated_if(is_sign_set(x), angle.quarters & 1 ? -1 / tangent : tangent);
}

// Adding zero clears the sign of a zero, which gives the zeros and the poles the signs that OpenCL prescribes.
FUNCTION float sinpi(float x) { return negated_if(is_sign_set(x), sine_of(angle_of_half_turns(fabs(x))) + 0); }
FUNCTION float cospi(float x) { return cosine_of(angle_of_half_turns(fabs(x))) + 0; }
FUNCTION float tanpi(float x) { return sinpi(x) / cospi(x); }
