// The template of basic.cl.

INLINE REAL fabs(REAL x) { return REAL_INTRINSIC(fabs)(x); }
INLINE REAL copysign(REAL x, REAL y) { return REAL_INTRINSIC(copysign)(x, y); }
INLINE REAL fma(REAL x, REAL y, REAL z) { return REAL_INTRINSIC(fma)(x, y, z); }
INLINE REAL sqrt(REAL x) { return REAL_INTRINSIC(sqrt)(x); }
INLINE REAL floor(REAL x) { return REAL_INTRINSIC(floor)(x); }
INLINE REAL ceil(REAL x) { return REAL_INTRINSIC(ceil)(x); }
INLINE REAL trunc(REAL x) { return REAL_INTRINSIC(trunc)(x); }
INLINE REAL rint(REAL x) { return REAL_INTRINSIC(rint)(x); }
INLINE REAL round(REAL x) { return REAL_INTRINSIC(round)(x); }
INLINE REAL fmin(REAL x, REAL y) { return REAL_INTRINSIC(fmin)(x, y); }
INLINE REAL fmax(REAL x, REAL y) { return REAL_INTRINSIC(fmax)(x, y); }

INLINE bool is_sign_set(REAL x) { return (REAL_SIGNED)REAL_TO_BITS(x) < 0; }
INLINE bool is_finite_and_not_zero(REAL x) { return __builtin_isfinite(x) && x != 0; }

INLINE REAL min(REAL x, REAL y) { return y < x ? y : x; }
INLINE REAL max(REAL x, REAL y) { return x < y ? y : x; }
INLINE REAL clamp(REAL x, REAL least, REAL most) { return fmin(fmax(x, least), most); }
INLINE REAL step(REAL edge, REAL x) { return x < edge ? 0 : 1; }
INLINE REAL sign(REAL x) { return __builtin_isnan(x) ? 0 : copysign((REAL)(x == 0 ? 0 : 1), x); }

FUNCTION REAL fdim(REAL x, REAL y) { return x <= y ? 0 : x - y; }
FUNCTION REAL maxmag(REAL x, REAL y) { return fabs(x) > fabs(y) ? x : fabs(y) > fabs(x) ? y : fmax(x, y); }
FUNCTION REAL minmag(REAL x, REAL y) { return fabs(x) < fabs(y) ? x : fabs(y) < fabs(x) ? y : fmin(x, y); }

FUNCTION REAL nan(REAL_BITS code) {
    REAL_BITS quiet = (REAL_BITS)1 << (REAL_FRACTION_BITS - 1);
    return REAL_FROM_BITS(REAL_TO_BITS(INFINITY) | quiet | (code & (quiet - 1)));
}

FUNCTION REAL nextafter(REAL x, REAL y) {
    if (__builtin_isunordered(x, y)) return NAN;
    if (x == y) return y;
    if (x == 0) return copysign(REAL_FROM_BITS(1), y);
    bool grows = (x < y) != is_sign_set(x);
    return REAL_FROM_BITS(REAL_TO_BITS(x) + (grows ? 1 : -1));
}

FUNCTION REAL modf(REAL x, REAL *whole) {
    *whole = trunc(x);
    return copysign(__builtin_isinf(x) ? 0 : x - *whole, x);
}

FUNCTION REAL fract(REAL x, REAL *whole) {
    *whole = floor(x);
    if (__builtin_isinf(x) || x == 0) return copysign((REAL)0, x);
    // The difference rounds up to 1 for a tiny negative number.
    return min(x - *whole, REAL_FROM_BITS(REAL_TO_BITS(1) - 1));
}

// How far a subnormal number's leading 1 lies below the place of a normal number's.
INLINE int subnormal_shift(REAL x) { return max((int)clz(REAL_TO_BITS(fabs(x))) - REAL_EXPONENT_BITS, 0); }

// A number that is finite and not zero has the magnitude significand_of(x) * 2^(exponent_of(x) - REAL_FRACTION_BITS).
INLINE REAL_BITS significand_of(REAL x) {
    REAL_BITS leading_one = (REAL_BITS)1 << REAL_FRACTION_BITS;
    return (REAL_TO_BITS(x) << subnormal_shift(x) & (leading_one - 1)) | leading_one;
}

INLINE int exponent_of(REAL x) {
    int field = REAL_TO_BITS(fabs(x)) >> REAL_FRACTION_BITS;
    return max(field, 1) - subnormal_shift(x) - REAL_BIAS;
}

FUNCTION REAL frexp(REAL x, int *exponent) {
    bool is_ordinary = is_finite_and_not_zero(x);
    *exponent = is_ordinary ? exponent_of(x) + 1 : 0;
    // The significand's leading 1 raises the exponent of a quarter to that of a half.
    return is_ordinary ? copysign(REAL_FROM_BITS(REAL_TO_BITS(0.25f) + significand_of(x)), x) : x;
}

FUNCTION int ilogb(REAL x) { return x == 0 ? FP_ILOGB0 : __builtin_isfinite(x) ? exponent_of(x) : FP_ILOGBNAN; }
FUNCTION REAL logb(REAL x) { return x == 0 ? -(REAL)INFINITY : __builtin_isfinite(x) ? (REAL)exponent_of(x) : fabs(x); }

// Three factors span every exponent that matters. The most extreme comes last, so an earlier product is inexact only
// if the result is zero or infinite anyway.
FUNCTION REAL ldexp(REAL x, int exponent) {
    int last = clamp(exponent, 1 - REAL_BIAS, REAL_BIAS);
    int middle = clamp(exponent - last, 1 - REAL_BIAS, REAL_BIAS);
    int first = clamp(exponent - last - middle, 1 - REAL_BIAS, REAL_BIAS);
    if (middle != 0) x = x * REAL_POWER_OF_TWO(first) * REAL_POWER_OF_TWO(middle);
    return x * REAL_POWER_OF_TWO(last);
}
