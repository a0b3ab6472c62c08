// The numbers in which the functions of double precision are computed. Ventus has no doubles, and one that is emulated
// spends most of its time on unpacking, special cases and rounding. These stay unpacked and truncate. Their 11 more
// bits and wide exponents also let a function follow its plain formula, and round once at the end.

#pragma once
#include "math/basic.cl"
#include "math/binary.h"

// The magnitude is significand * 2^(exponent - 63). The significand has its top bit set, or is zero.
typedef struct {
    ulong significand;
    int exponent;
    bool is_negative;
} Extended;

// Zero has an exponent far below every other. An infinity is merely a number far above every double and every product
// of a few, so most limits come out of the arithmetic by themselves. There is no NaN.
#define EXTENDED_ZERO_EXPONENT (-(1 << 20))
#define EXTENDED_INFINITY (Extended){BIT_63, 1 << 16, false}
#define EXTENDED_ONE (Extended){BIT_63, 0, false}
#define EXTENDED_PI (Extended){0xc90fdaa22168c235UL, 1, false}
#define EXTENDED_1_PI (Extended){0xa2f9836e4e44152aUL, -2, false}
#define EXTENDED_LN2 (Extended){0xb17217f7d1cf79acUL, -1, false}
#define EXTENDED_LOG2E (Extended){0xb8aa3b295c17f0bcUL, 0, false}

// The number digits * 2^scale.
INLINE Extended from_digits(bool is_negative, ulong digits, int scale) {
    int zeros = __builtin_clzl(digits | 1);
    return (Extended){digits << zeros, digits == 0 ? EXTENDED_ZERO_EXPONENT : scale + 63 - zeros, is_negative};
}

INLINE Extended from_signed_digits(long digits, int scale) {
    return from_digits(digits < 0, digits < 0 ? -(ulong)digits : digits, scale);
}

// A NaN becomes an infinity.
INLINE Extended extended(double x) {
    Magnitude magnitude = unpack_magnitude(as_ulong(fabs(x)), BINARY64);
    Extended result = from_digits(is_sign_set(x), magnitude.significand, magnitude.exponent);
    if (result.exponent > 1023) result.exponent = EXTENDED_INFINITY.exponent;
    return result;
}

INLINE double nearest_double(Extended x) {
    ulong magnitude = pack_magnitude((Magnitude){x.significand, x.exponent - 63}, BINARY64);
    return as_double(magnitude | (x.is_negative ? BIT_63 : 0));
}

// The result of a function, which is a NaN if its argument is one.
INLINE double result_for(double argument, Extended result) {
    return __builtin_isnan(argument) ? NAN : nearest_double(result);
}

INLINE Extended with_sign(Extended x, bool is_negative) { return (Extended){x.significand, x.exponent, is_negative}; }
INLINE Extended negative_of(Extended x) { return with_sign(x, !x.is_negative); }
INLINE Extended doubled(Extended x, int times) { return (Extended){x.significand, x.exponent + times, x.is_negative}; }

INLINE bool has_smaller_magnitude(Extended x, Extended y) {
    return x.exponent < y.exponent || (x.exponent == y.exponent && x.significand < y.significand);
}

// The magnitude in fixed point, with this many bits after the point. Bits that do not fit are lost at both ends.
INLINE ulong to_fixed(Extended x, int fraction_bits) {
    int left = x.exponent - 63 + fraction_bits;
    if (left <= -64 || left >= 64) return 0;
    return left < 0 ? x.significand >> -left : x.significand << left;
}

INLINE Extended plus(Extended x, Extended y) {
    bool swaps = has_smaller_magnitude(x, y);
    Extended large = swaps ? y : x, small = swaps ? x : y;
    int gap = large.exponent - small.exponent;
    ulong term = gap < 64 ? small.significand >> gap : 0;
    if (x.is_negative != y.is_negative) {
        return from_digits(large.is_negative, large.significand - term, large.exponent - 63);
    }
    ulong sum = large.significand + term;
    bool carries = sum < term;
    return (Extended){carries ? BIT_63 | sum >> 1 : sum, large.exponent + carries, large.is_negative};
}

INLINE Extended minus(Extended x, Extended y) { return plus(x, negative_of(y)); }

INLINE Extended times(Extended x, Extended y) {
    Wide product = wide_product(x.significand, y.significand);
    bool is_full = product.high >> 63;
    ulong significand = is_full ? product.high : product.high << 1 | product.low >> 63;
    return (Extended){significand, x.exponent + y.exponent + is_full, x.is_negative != y.is_negative};
}

// With a guess r just below 1 / y, and the miss e = 1 - y r, the quotient is x r (1 + e + e^2). A zero divisor acts as
// a tiny one, so the quotient is infinite.
INLINE Extended over(Extended x, Extended y) {
    ulong divisor = y.significand | BIT_63;
    uint guess = 0x1.fffffcp62f / (uint)(divisor >> 32);
    // The guess is scaled by 2^95, the miss and its series by 2^79, and the quotient by 2^63.
    Wide unity = wide_product(divisor, guess), estimate = wide_product(x.significand, guess);
    ulong miss = -(unity.high << 48 | unity.low >> 16);
    uint short_miss = miss >> 27;
    ulong series = miss + ((ulong)short_miss * short_miss >> 25);
    ulong quotient = estimate.high << 32 | estimate.low >> 32;
    quotient += (wide_product(quotient, series).high + ((uint)estimate.low >> 17) + (1 << 13)) >> 15;
    bool is_full = quotient >> 63;
    int exponent = x.exponent - y.exponent - !is_full;
    return (Extended){is_full ? quotient : quotient << 1, exponent, x.is_negative != y.is_negative};
}

// Two steps of Heron's method follow the root in single precision. The sign is ignored.
INLINE Extended square_root(Extended x) {
    if (x.significand == 0) return with_sign(x, false);
    float leading = (uint)(x.significand >> 32) * (x.exponent & 1 ? 0x1p29f : 0x1p28f) * 2;
    Extended root = from_digits(false, (uint)sqrt(leading), (x.exponent >> 1) - 30);
#pragma nounroll
    for (int step = 0; step < 2; step++) root = doubled(plus(root, over(with_sign(x, false), root)), -1);
    return root;
}

// A polynomial in fixed point. The argument t has a sign and 64 bits after the point, so |t| <= 1/2. The coefficients
// have 62 bits after the point, and start with the highest term. The sum must be from 0 to 4.
//
// Each table interpolates the function that its comment names at Chebyshev nodes, computed with mpmath's `chebyfit`,
// and has the fewest terms that keep the error below 2^-59.
INLINE Extended polynomial(long t, constant long *coefficients, int count) {
    long t_high = t >> 32, t_low = (uint)t, sum = coefficients[0];
#pragma nounroll
    for (int i = 1; i < count; i++) {
        long high = sum >> 32, low = (uint)sum;
        sum = (ulong)(high * t_high + (high * t_low >> 32) + (low * t_high >> 32)) + coefficients[i];
    }
    return from_digits(false, sum, -62);
}

#define TERMS(table) table, (int)(sizeof(table) / sizeof(long))
