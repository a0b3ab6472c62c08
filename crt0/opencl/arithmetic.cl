// What the hardware cannot do: doubles, and division and conversion of 64-bit integers. The compiler calls these
// in place of the operations, so floats come and go as their bits. All round to nearest even, as IEEE 754 says.

#include "math/binary.h"

#define SIGN BIT_63
#define INFINITE 0x7ff0000000000000UL
#define NOT_A_NUMBER 0x7ff8000000000000UL
#define ONE 0x3ff0000000000000UL

// A double that is finite and not zero, with bit 52 of its significand set.
INLINE Magnitude normalised(ulong a) {
    Magnitude x = unpack_magnitude(a & ~SIGN, BINARY64);
    if (x.significand >> 52) return x;
    int by = __builtin_clzl(x.significand) - 11;
    return (Magnitude){x.significand << by, x.exponent - by};
}

INLINE bool is_nan(ulong a) { return (a & ~SIGN) > INFINITE; }
INLINE bool is_infinite(ulong a) { return (a & ~SIGN) == INFINITE; }
INLINE bool is_zero(ulong a) { return (a & ~SIGN) == 0; }
INLINE bool is_special(ulong a) { return (a & ~SIGN) - 1 >= INFINITE - 1; }

INLINE Wide wide_sticky_shift(Wide x, int by) {
    if (by >= 64) return (Wide){0, sticky_shift(x.high, by - 64) | (x.low != 0)};
    return (Wide){x.high >> by, x.high << 1 << (63 - by) | sticky_shift(x.low, by)};
}

INLINE Wide wide_negated(Wide x) { return (Wide){~x.high + (x.low == 0), -x.low}; }

__attribute__((noinline)) ulong __ventus_fadd(ulong a, ulong b) {
    bool swaps = (a & ~SIGN) < (b & ~SIGN);
    ulong large = swaps ? b : a, small = a ^ b ^ large;
    if ((large & ~SIGN) >= INFINITE) return is_nan(large) || (a ^ b) == SIGN ? NOT_A_NUMBER : large;
    Magnitude x = unpack_magnitude(large & ~SIGN, BINARY64), y = unpack_magnitude(small & ~SIGN, BINARY64);
    ulong term = sticky_shift(y.significand << 10, x.exponent - y.exponent);
    ulong sum = (x.significand << 10) + ((a ^ b) & SIGN ? -term : term);
    return ((sum ? large : a & b) & SIGN) | pack_magnitude((Magnitude){sum, x.exponent - 10}, BINARY64);
}

__attribute__((noinline)) ulong __ventus_fmul(ulong a, ulong b) {
    ulong sign = (a ^ b) & SIGN;
    if (is_special(a) | is_special(b)) {
        bool has_zero = is_zero(a) | is_zero(b), has_infinity = is_infinite(a) | is_infinite(b);
        return is_nan(a) | is_nan(b) | (has_zero & has_infinity) ? NOT_A_NUMBER : sign | (has_zero ? 0 : INFINITE);
    }
    Magnitude x = normalised(a), y = normalised(b);
    Wide product = wide_product(x.significand << 11, y.significand << 11);
    Magnitude result = {product.high | (product.low != 0), x.exponent + y.exponent + 42};
    return sign | pack_magnitude(result, BINARY64);
}

ulong __ventus_fma(ulong a, ulong b, ulong c) {
    if (is_special(a) | is_special(b)) return __ventus_fadd(__ventus_fmul(a, b), c);
    if (is_special(c)) return is_zero(c) ? __ventus_fmul(a, b) : is_nan(c) ? NOT_A_NUMBER : c;
    Magnitude x = normalised(a), y = normalised(b), z = normalised(c);
    Wide product = wide_product(x.significand << 10, y.significand << 10), addend = {z.significand << 9, 0};
    int exponent = x.exponent + y.exponent - 20, gap = exponent - (z.exponent - 73);
    ulong sign = (gap < 0 ? c : a ^ b) & SIGN;
    Wide large = gap < 0 ? addend : product;
    Wide small = wide_sticky_shift(gap < 0 ? product : addend, gap < 0 ? -gap : gap);
    exponent -= gap < 0 ? gap : 0;
    if ((a ^ b ^ c) & SIGN) small = wide_negated(small);
    Wide sum = {large.high + small.high + (large.low + small.low < small.low), large.low + small.low};
    if (sum.high & SIGN) {
        sum = wide_negated(sum);
        sign ^= SIGN;
    }
    if ((sum.high | sum.low) == 0) return 0;
    int excess = sum.high ? 64 - __builtin_clzl(sum.high) : 0;
    return sign | pack_magnitude((Magnitude){wide_sticky_shift(sum, excess).low, exponent + excess}, BINARY64);
}

// Long division, in three digits of 19 bits that single precision guesses to within two.
ulong __ventus_fdiv(ulong a, ulong b) {
    ulong sign = (a ^ b) & SIGN;
    if (is_special(a) | is_special(b)) {
        if (is_nan(a) | is_nan(b) | ((a ^ b) == sign)) return NOT_A_NUMBER;
        return sign | (is_infinite(a) | is_zero(b) ? INFINITE : 0);
    }
    Magnitude x = normalised(a), y = normalised(b);
    long divisor = y.significand, rest = x.significand, quotient = 0;
    float reciprocal = 0x1p19f / (int)(divisor >> 24);
    for (int step = 0; step < 3; step++) {
        long digit = (int)((int)(rest >> 24) * reciprocal);
        rest = ((ulong)rest << 19) - (ulong)digit * divisor;
        quotient = (quotient << 19) + digit;
    }
    for (; rest < 0; rest += divisor) quotient--;
    for (; rest >= divisor; rest -= divisor) quotient++;
    return sign | pack_magnitude((Magnitude){quotient | (rest != 0), x.exponent - y.exponent - 57}, BINARY64);
}

// Likewise, with a first guess and two digits of 15 bits.
ulong __ventus_sqrt(ulong a) {
    if (is_special(a) || a & SIGN) return is_zero(a) || a == INFINITE ? a : NOT_A_NUMBER;
    Magnitude x = normalised(a);
    ulong square = x.significand << (x.exponent & 1);
    float guess = __builtin_sqrtf((int)(square >> 24)) * 0x1p12f;
    long root = (int)guess, rest = square - root * root;
    for (int step = 0; step < 2; step++) {
        long digit = (int)((int)(rest >> (step ? 14 : 4)) * (step ? 0x1p13f : 0x1p18f) / guess);
        rest = ((ulong)rest << 30) - (ulong)digit * ((root << 16) + digit);
        root = (root << 15) + digit;
    }
    while (rest < 0) rest += 2 * --root + 1;
    while (rest > 2 * root) rest -= 2 * root++ + 1;
    return pack_magnitude((Magnitude){root | (rest != 0), (x.exponent >> 1) - 30}, BINARY64);
}

typedef enum { TOWARDS_ZERO, AWAY, TIES_AWAY, TIES_EVEN } Direction;

INLINE ulong whole(ulong a, Direction direction) {
    int exponent = (int)((a & ~SIGN) >> 52) - 1023;
    if (exponent >= 52) return a;
    if (exponent < 0) {
        ulong least_to_rise = direction == AWAY ? 1 : ONE - (1UL << 52) + (direction == TIES_EVEN);
        return (a & SIGN) | (direction != TOWARDS_ZERO && (a & ~SIGN) >= least_to_rise ? ONE : 0);
    }
    ulong unit = 1UL << (52 - exponent), tie = unit / 2 - (direction == TIES_EVEN && !(a & unit));
    return (a + (direction == TOWARDS_ZERO ? 0 : direction == AWAY ? unit - 1 : tie)) & -unit;
}

ulong __ventus_trunc(ulong a) { return whole(a, TOWARDS_ZERO); }
ulong __ventus_floor(ulong a) { return whole(a, a & SIGN ? AWAY : TOWARDS_ZERO); }
ulong __ventus_ceil(ulong a) { return whole(a, a & SIGN ? TOWARDS_ZERO : AWAY); }
ulong __ventus_round(ulong a) { return whole(a, TIES_AWAY); }
ulong __ventus_rint(ulong a) { return whole(a, TIES_EVEN); }

INLINE ulong sign_bit(BinaryFormat format) { return (ulong)(2 * format.bias + 2) << format.fraction_bits; }

INLINE ulong convert(ulong a, BinaryFormat from, BinaryFormat to) {
    ulong sign = a & sign_bit(from) ? sign_bit(to) : 0, magnitude = a & (sign_bit(from) - 1);
    if (magnitude >= infinity_bits(from)) {
        return sign | infinity_bits(to) | (ulong)(magnitude > infinity_bits(from)) << (to.fraction_bits - 1);
    }
    if (to.bias > from.bias && magnitude >> from.fraction_bits) {
        ulong rebias = (ulong)(to.bias - from.bias) << to.fraction_bits;
        return sign | ((magnitude << (to.fraction_bits - from.fraction_bits)) + rebias);
    }
    return sign | pack_magnitude(unpack_magnitude(magnitude, from), to);
}

ulong __ventus_float_to_double(uint a) { return convert(a, BINARY32, BINARY64); }
uint __ventus_double_to_float(ulong a) { return convert(a, BINARY64, BINARY32); }
uint __ventus_double_to_half(ulong a) { return convert(a, BINARY64, BINARY16); }

INLINE ulong magnitude_of(long a) { return a < 0 ? -(ulong)a : a; }

INLINE ulong from_long(long a, BinaryFormat to) {
    return (a < 0 ? sign_bit(to) : 0) | pack_magnitude((Magnitude){magnitude_of(a), 0}, to);
}

ulong __ventus_long_to_double(long a) { return from_long(a, BINARY64); }
uint __ventus_long_to_float(long a) { return from_long(a, BINARY32); }
ulong __ventus_ulong_to_double(ulong a) { return pack_magnitude((Magnitude){a, 0}, BINARY64); }
uint __ventus_ulong_to_float(ulong a) { return pack_magnitude((Magnitude){a, 0}, BINARY32); }

// What is out of range becomes the nearest value that is not, as in the hardware's conversions.
INLINE ulong truncated_magnitude(ulong a, ulong most) {
    Magnitude x = unpack_magnitude(a & ~SIGN, BINARY64);
    ulong magnitude = x.exponent > 11 ? most : x.exponent < -52 ? 0 : x.significand << 11 >> (11 - x.exponent);
    return magnitude < most ? magnitude : most;
}

ulong __ventus_double_to_ulong(ulong a) { return a & SIGN ? 0 : truncated_magnitude(a, ~0UL); }

long __ventus_double_to_long(ulong a) {
    return a & SIGN ? -truncated_magnitude(a, SIGN) : truncated_magnitude(a, ~SIGN);
}

// The quotient is in `high`, and the remainder in `low`.
static __attribute__((noinline)) Wide divide(ulong a, ulong b) {
    if (b == 0) return (Wide){~0UL, a};
    if ((a | b) >> 32 == 0) return (Wide){(uint)a / (uint)b, (uint)a % (uint)b};
    ulong quotient = 0;
    int place = __builtin_clzl(b) - __builtin_clzl(a | b);
    for (b <<= place; place >= 0; place--, b >>= 1) {
        quotient = quotient << 1 | (a >= b);
        a -= a >= b ? b : 0;
    }
    return (Wide){quotient, a};
}

ulong __ventus_divu(ulong a, ulong b) { return divide(a, b).high; }
ulong __ventus_remu(ulong a, ulong b) { return divide(a, b).low; }

long __ventus_div(long a, long b) {
    ulong quotient = divide(magnitude_of(a), magnitude_of(b)).high;
    return (a ^ b) < 0 ? -quotient : quotient;
}

long __ventus_rem(long a, long b) {
    ulong remainder = divide(magnitude_of(a), magnitude_of(b)).low;
    return a < 0 ? -remainder : remainder;
}
