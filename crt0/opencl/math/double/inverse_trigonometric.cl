// The inverse trigonometric functions in double precision. Each is the direction of a point, and its helper takes the
// size of half a turn in the result's unit: pi for radians, and 1 for the functions whose names end in `pi`.
// Built-ins of double, by element: asin acos atan atan2 asinpi acospi atanpi atan2pi

#pragma once
#include "math/double/extended.h"

// The fit is of 4 atan(t) / (pi t) in t^2, for |t| <= 1/2.
static constant long ARCTANGENT_TERMS[] = {
    -0x00accdfc0f85d937L, 0x01ea9e748e196248L, -0x03043ac8e3faa8f3L, 0x03bc7de33fe8e9bdL, -0x0442c4df8e877673L,
    0x04ca1b8c29929832L, -0x056e9e552fb3a4efL, 0x0644aaaee7c6f58dL, -0x07686e9e35e621cdL, 0x090ddca1e9c5657aL,
    -0x0ba41bac702bed7aL, 0x104c26be3aff04b7L, -0x1b2995e7b7b5fbe1L, 0x517cc1b727220a94L,
};

INLINE double direction_of(Extended y, Extended x, Extended half_turn) {
    bool is_steep = y.significand != 0 && has_smaller_magnitude(x, y);
    Extended rise = with_sign(is_steep ? x : y, false), run = with_sign(is_steep ? y : x, false);
    // A point that is nearer to the diagonal is turned back by an eighth of a turn.
    bool is_turned = rise.significand != 0 && has_smaller_magnitude(run, doubled(rise, 1));
    Extended slope = is_turned ? over(minus(rise, run), plus(rise, run)) : over(rise, run);
    Extended eighths = times(slope, polynomial(to_fixed(times(slope, slope), 64), TERMS(ARCTANGENT_TERMS)));

    // Each mirror that was used on the way reverses the direction in which the angle counts.
    int whole_eighths = is_steep ? 2 - is_turned : is_turned;
    if (x.is_negative) whole_eighths = 4 - whole_eighths;
    if (is_steep != x.is_negative) eighths = negative_of(eighths);
    if (whole_eighths != 0) eighths = plus(eighths, from_digits(false, whole_eighths, 0));
    return nearest_double(with_sign(times(eighths, doubled(half_turn, -2)), y.is_negative));
}

// sqrt(1 - x^2).
INLINE Extended other_leg(Extended x) { return square_root(times(minus(EXTENDED_ONE, x), plus(EXTENDED_ONE, x))); }

INLINE double arcsine(double x, Extended half_turn) {
    return fabs(x) <= 1 ? direction_of(extended(x), other_leg(extended(x)), half_turn) : NAN;
}

INLINE double arccosine(double x, Extended half_turn) {
    return fabs(x) <= 1 ? direction_of(other_leg(extended(x)), extended(x), half_turn) : NAN;
}

INLINE double arctangent(double y, double x, Extended half_turn) {
    return __builtin_isunordered(x, y) ? NAN : direction_of(extended(y), extended(x), half_turn);
}

OUT_OF_LINE double asin(double x) { return arcsine(x, EXTENDED_PI); }
OUT_OF_LINE double acos(double x) { return arccosine(x, EXTENDED_PI); }
OUT_OF_LINE double atan2(double y, double x) { return arctangent(y, x, EXTENDED_PI); }
FUNCTION double atan(double x) { return atan2(x, 1.0); }
OUT_OF_LINE double asinpi(double x) { return arcsine(x, EXTENDED_ONE); }
OUT_OF_LINE double acospi(double x) { return arccosine(x, EXTENDED_ONE); }
OUT_OF_LINE double atan2pi(double y, double x) { return arctangent(y, x, EXTENDED_ONE); }
FUNCTION double atanpi(double x) { return atan2pi(x, 1.0); }
