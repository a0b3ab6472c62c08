// The inverse trigonometric functions in single precision. The helpers take the size of half a turn in the result's
// unit: pi for radians, and 1 for the functions whose names end in `pi`.
// Built-ins of float, by element: asin acos atan atan2 asinpi acospi atanpi atan2pi

#pragma once
#include "math/float/tools.h"

// Above this, the arcsine comes from acos a = 2 asin(sqrt((1 - a) / 2)).
#define ARCSINE_TURNS_AT 0.5625f

// For a up to ARCSINE_TURNS_AT this is asin a, and above it acos a.
INLINE float nearer_arc(float a, float half_turn) {
    bool is_large = a > ARCSINE_TURNS_AT;
    float square = is_large ? fma(a, -0.5f, 0.5f) : a * a;
    float s = is_large ? 2 * sqrt(square) : a;
    // The fit is of (asin s - s) / s^3 in s^2, for s <= 0.5625.
    float tail = POLYNOMIAL(square, 0x1.555526p-3f, 0x1.334p-4f, 0x1.6bep-5f, 0x1.0b4p-5f, 0x1.6cp-7f, 0x1.5c8p-5f);
    return fma(s * square, tail, s) * (half_turn / M_PI_F);
}

INLINE float arcsine(float x, float half_turn) {
    float arc = nearer_arc(fabs(x), half_turn);
    return copysign(fabs(x) > ARCSINE_TURNS_AT ? half_turn / 2 - arc : arc, x);
}

INLINE float arccosine(float x, float half_turn) {
    float arc = copysign(nearer_arc(fabs(x), half_turn), x);
    return fabs(x) > ARCSINE_TURNS_AT ? (x < 0 ? half_turn : 0) + arc : half_turn / 2 - arc;
}

// The slope is from 0 to 1.
INLINE float shallow_arctangent(float slope, float half_turn) {
    float square = slope * slope;
    // The fit is of (atan t - t) / t^3 in t^2, for t <= 1.
    float tail = POLYNOMIAL(square, -0x1.5554dcp-2f, 0x1.9978eep-3f, -0x1.230ab2p-3f, 0x1.b4ep-4f, -0x1.35546ep-4f,
                            0x1.61f8ep-5f, -0x1.0c2662p-6f, 0x1.7ec784p-9f);
    return fma(slope * square, tail, slope) * (half_turn / M_PI_F);
}

INLINE float arctangent(float x, float half_turn) {
    bool is_steep = fabs(x) > 1;
    float arc = shallow_arctangent(is_steep ? 1 / fabs(x) : fabs(x), half_turn);
    return copysign(is_steep ? half_turn / 2 - arc : arc, x);
}

INLINE float direction_of(float y, float x, float half_turn) {
    // The bits of magnitudes are in the same order as their values, with the NaNs last.
    uint rise = as_uint(fabs(y)), run = as_uint(fabs(x));
    float smaller = as_float(min(rise, run)), larger = as_float(max(rise, run));
    float arc = shallow_arctangent(smaller / larger, half_turn);
    // Two zeros and two infinities have no quotient.
    if (smaller == larger) arc = rise == 0 ? 0 : half_turn / 4;
    if (rise > run) arc = half_turn / 2 - arc;
    return copysign(is_sign_set(x) ? half_turn - arc : arc, y);
}

FUNCTION float asin(float x) { return arcsine(x, M_PI_F); }
FUNCTION float acos(float x) { return arccosine(x, M_PI_F); }
FUNCTION float atan(float x) { return arctangent(x, M_PI_F); }
FUNCTION float atan2(float y, float x) { return direction_of(y, x, M_PI_F); }
FUNCTION float asinpi(float x) { return arcsine(x, 1); }
FUNCTION float acospi(float x) { return arccosine(x, 1); }
FUNCTION float atanpi(float x) { return arctangent(x, 1); }
FUNCTION float atan2pi(float y, float x) { return direction_of(y, x, 1); }
