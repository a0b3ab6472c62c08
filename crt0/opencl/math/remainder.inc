// The template of remainder.cl.

#define DIVISION JOIN(DivisionOf_, REAL)
typedef struct {
    REAL rest;
    // Only the low bits are kept.
    uint quotient;
} DIVISION;

// Long division of finite magnitudes with x >= y > 0. Single precision guesses each digit of 20 bits to within two, so
// the rest stays below twice the divisor, and the overflows in working it out cancel.
OUT_OF_LINE DIVISION divide_magnitudes(REAL x, REAL y) {
    const int digit_bits = 20, dropped_bits = max(REAL_FRACTION_BITS - 28, 0);
    REAL_SIGNED rest = significand_of(x), divisor = significand_of(y);
    float reciprocal = 1.0f / (int)(divisor >> dropped_bits);
    uint quotient = 0;
    for (int places = exponent_of(x) - exponent_of(y); places > 0; places -= digit_bits) {
        int shift = min(places, digit_bits);
        int digit = (int)(rest >> dropped_bits) * reciprocal * (1 << shift);
        rest = ((REAL_BITS)rest << shift) - (REAL_BITS)digit * divisor;
        quotient = (quotient << shift) + digit;
    }
    if (rest < 0) {
        rest += 2 * divisor;
        quotient -= 2;
    }
    if (rest >= divisor) {
        rest -= divisor;
        quotient += 1;
    }
    return (DIVISION){ldexp((REAL)rest, exponent_of(y) - REAL_FRACTION_BITS), quotient};
}

// Divides the magnitudes, and rounds the quotient towards zero.
INLINE DIVISION truncated_division(REAL x, REAL y) {
    // The hardware's quotient of floats is right or one too large, while it is small, and the rest is then exact.
    if (sizeof(REAL) == sizeof(float) && fabs(x / y) < 0x1p22f && __builtin_isfinite(y)) {
        int quotient = fabs(x / y);
        REAL rest = fma((REAL)-quotient, fabs(y), fabs(x));
        return (DIVISION){rest < 0 ? rest + fabs(y) : rest, quotient - (rest < 0)};
    }
    if (!__builtin_isfinite(x) || !(fabs(y) > 0)) return (DIVISION){NAN, 0};
    if (fabs(x) < fabs(y)) return (DIVISION){fabs(x), 0};
    return divide_magnitudes(x, y);
}

FUNCTION REAL fmod(REAL x, REAL y) { return copysign(truncated_division(x, y).rest, x); }

FUNCTION REAL remquo(REAL x, REAL y, int *quotient) {
    DIVISION division = truncated_division(x, y);
    REAL shortfall = fabs(y) - division.rest;
    if (shortfall < division.rest || (shortfall == division.rest && division.quotient % 2 == 1)) {
        division.rest = -shortfall;
        division.quotient += 1;
    }
    // OpenCL asks for seven bits of the quotient.
    int low_bits = division.quotient % 128;
    *quotient = is_sign_set(x) == is_sign_set(y) ? low_bits : -low_bits;
    return is_sign_set(x) ? -division.rest : division.rest;
}

FUNCTION REAL remainder(REAL x, REAL y) {
    int quotient;
    return remquo(x, y, &quotient);
}

#undef DIVISION
