// What the hardware cannot do: doubles, halves, and division and conversion of 64-bit integers. The compiler calls
// these in place of the operations, so floats come and go as their bits. All round to nearest even, as IEEE 754 says.

#define SIGN 0x8000000000000000UL
#define INFINITE 0x7ff0000000000000UL
#define NOT_A_NUMBER 0x7ff8000000000000UL
#define ONE 0x3ff0000000000000UL
#define HELPER static inline __attribute__((always_inline))

typedef struct { int fraction_bits, bias; } Format;
#define HALF (Format){10, 15}
#define FLOAT (Format){23, 127}
#define DOUBLE (Format){52, 1023}

// The magnitude significand * 2^exponent.
typedef struct { ulong significand; int exponent; } Number;
typedef struct { ulong high, low; } Wide;

HELPER int leading_zeros(ulong x) { return __builtin_clzl(x); }
HELPER ulong infinity(Format format) { return (ulong)(2 * format.bias + 1) << format.fraction_bits; }

// A 1 that is shifted out stays in the lowest bit, so that rounding can tell a tie from more.
HELPER ulong shift_out(ulong x, int by) {
    by = by < 63 ? by : 63;
    return x >> by | (x >> by << by != x);
}

HELPER Number unpack(ulong magnitude, Format format) {
    int field = magnitude >> format.fraction_bits, above_least = field > 0 ? field - 1 : 0;
    ulong significand = magnitude - ((ulong)above_least << format.fraction_bits);
    return (Number){significand, above_least + 1 - format.bias - format.fraction_bits};
}

// A double that is finite and not zero, with bit 52 of its significand set.
HELPER Number normalised(ulong a) {
    Number x = unpack(a & ~SIGN, DOUBLE);
    if (x.significand >> 52) return x;
    int by = leading_zeros(x.significand) - 11;
    return (Number){x.significand << by, x.exponent - by};
}

HELPER ulong pack(Number x, Format format) {
    if (x.significand == 0) return 0;
    int zeros = leading_zeros(x.significand), field = x.exponent - zeros + 63 + format.bias;
    ulong significand = x.significand << zeros;
    if (field < 1 || field > 2 * format.bias) {
        if (field > 0) return infinity(format);
        significand = shift_out(significand, 1 - field);
        field = 1;
    }
    ulong kept = significand >> (63 - format.fraction_bits), rest = significand << (format.fraction_bits + 1);
    return ((ulong)(field - 1) << format.fraction_bits) + kept + ((rest | (kept & 1)) > SIGN);
}

HELPER bool is_nan(ulong a) { return (a & ~SIGN) > INFINITE; }
HELPER bool is_infinite(ulong a) { return (a & ~SIGN) == INFINITE; }
HELPER bool is_zero(ulong a) { return (a & ~SIGN) == 0; }
HELPER bool is_special(ulong a) { return (a & ~SIGN) - 1 >= INFINITE - 1; }

HELPER Wide wide_product(ulong a, ulong b) {
    ulong low = (ulong)(uint)a * (uint)b;
    ulong first = (a >> 32) * (uint)b + (low >> 32), second = (uint)a * (b >> 32) + (uint)first;
    return (Wide){(a >> 32) * (b >> 32) + (first >> 32) + (second >> 32), second << 32 | (uint)low};
}

HELPER Wide wide_shift_out(Wide x, int by) {
    if (by >= 64) return (Wide){0, shift_out(x.high, by - 64) | (x.low != 0)};
    return (Wide){x.high >> by, x.high << 1 << (63 - by) | shift_out(x.low, by)};
}

HELPER Wide wide_negated(Wide x) { return (Wide){~x.high + (x.low == 0), -x.low}; }

__attribute__((noinline)) ulong __ventus_fadd(ulong a, ulong b) {
    bool swaps = (a & ~SIGN) < (b & ~SIGN);
    ulong large = swaps ? b : a, small = a ^ b ^ large;
    if ((large & ~SIGN) >= INFINITE) return is_nan(large) || (a ^ b) == SIGN ? NOT_A_NUMBER : large;
    Number x = unpack(large & ~SIGN, DOUBLE), y = unpack(small & ~SIGN, DOUBLE);
    ulong term = shift_out(y.significand << 10, x.exponent - y.exponent);
    ulong sum = (x.significand << 10) + ((a ^ b) & SIGN ? -term : term);
    return ((sum ? large : a & b) & SIGN) | pack((Number){sum, x.exponent - 10}, DOUBLE);
}

__attribute__((noinline)) ulong __ventus_fmul(ulong a, ulong b) {
    ulong sign = (a ^ b) & SIGN;
    if (is_special(a) | is_special(b)) {
        bool has_zero = is_zero(a) | is_zero(b), has_infinity = is_infinite(a) | is_infinite(b);
        return is_nan(a) | is_nan(b) | (has_zero & has_infinity) ? NOT_A_NUMBER : sign | (has_zero ? 0 : INFINITE);
    }
    Number x = normalised(a), y = normalised(b);
    Wide product = wide_product(x.significand << 11, y.significand << 11);
    return sign | pack((Number){product.high | (product.low != 0), x.exponent + y.exponent + 42}, DOUBLE);
}

ulong __ventus_fma(ulong a, ulong b, ulong c) {
    if (is_special(a) | is_special(b)) return __ventus_fadd(__ventus_fmul(a, b), c);
    if (is_special(c)) return is_zero(c) ? __ventus_fmul(a, b) : is_nan(c) ? NOT_A_NUMBER : c;
    Number x = normalised(a), y = normalised(b), z = normalised(c);
    Wide product = wide_product(x.significand << 10, y.significand << 10), addend = {z.significand << 9, 0};
    int exponent = x.exponent + y.exponent - 20, gap = exponent - (z.exponent - 73);
    ulong sign = (gap < 0 ? c : a ^ b) & SIGN;
    Wide large = gap < 0 ? addend : product, small = wide_shift_out(gap < 0 ? product : addend, gap < 0 ? -gap : gap);
    exponent -= gap < 0 ? gap : 0;
    if ((a ^ b ^ c) & SIGN) small = wide_negated(small);
    Wide sum = {large.high + small.high + (large.low + small.low < small.low), large.low + small.low};
    if (sum.high & SIGN) {
        sum = wide_negated(sum);
        sign ^= SIGN;
    }
    if ((sum.high | sum.low) == 0) return 0;
    int excess = sum.high ? 64 - leading_zeros(sum.high) : 0;
    return sign | pack((Number){wide_shift_out(sum, excess).low, exponent + excess}, DOUBLE);
}

// Long division, in three digits of 19 bits that single precision guesses to within two.
ulong __ventus_fdiv(ulong a, ulong b) {
    ulong sign = (a ^ b) & SIGN;
    if (is_special(a) | is_special(b)) {
        if (is_nan(a) | is_nan(b) | ((a ^ b) == sign)) return NOT_A_NUMBER;
        return sign | (is_infinite(a) | is_zero(b) ? INFINITE : 0);
    }
    Number x = normalised(a), y = normalised(b);
    long divisor = y.significand, rest = x.significand, quotient = 0;
    float reciprocal = 0x1p19f / (int)(divisor >> 24);
    for (int step = 0; step < 3; step++) {
        long digit = (int)((int)(rest >> 24) * reciprocal);
        rest = ((ulong)rest << 19) - (ulong)digit * divisor;
        quotient = (quotient << 19) + digit;
    }
    for (; rest < 0; rest += divisor) quotient--;
    for (; rest >= divisor; rest -= divisor) quotient++;
    return sign | pack((Number){quotient | (rest != 0), x.exponent - y.exponent - 57}, DOUBLE);
}

// Likewise, with a first guess and two digits of 15 bits.
ulong __ventus_sqrt(ulong a) {
    if (is_special(a) || a & SIGN) return is_zero(a) || a == INFINITE ? a : NOT_A_NUMBER;
    Number x = normalised(a);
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
    return pack((Number){root | (rest != 0), (x.exponent >> 1) - 30}, DOUBLE);
}

// 1 if equal, 2 if greater, 4 if less, 8 if unordered.
uint __ventus_fcmp(ulong a, ulong b) {
    long x = a & SIGN ? SIGN - a : a, y = b & SIGN ? SIGN - b : b;
    return is_nan(a) | is_nan(b) ? 8 : x < y ? 4 : x > y ? 2 : 1;
}

// As `fclass.s`.
uint __ventus_class(ulong a) {
    if (is_nan(a)) return (a & NOT_A_NUMBER) == NOT_A_NUMBER ? 0x200 : 0x100;
    int size = is_infinite(a) + ((a & INFINITE) != 0) + !is_zero(a);
    return a & SIGN ? 8 >> size : 16 << size;
}

typedef enum { TOWARDS_ZERO, AWAY, TIES_AWAY, TIES_EVEN } Direction;

HELPER ulong whole(ulong a, Direction direction) {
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

HELPER ulong sign_bit(Format format) { return (ulong)(2 * format.bias + 2) << format.fraction_bits; }

HELPER ulong convert(ulong a, Format from, Format to) {
    ulong sign = a & sign_bit(from) ? sign_bit(to) : 0, magnitude = a & (sign_bit(from) - 1);
    if (magnitude >= infinity(from)) {
        return sign | infinity(to) | (ulong)(magnitude > infinity(from)) << (to.fraction_bits - 1);
    }
    if (to.bias > from.bias && magnitude >> from.fraction_bits) {
        ulong rebias = (ulong)(to.bias - from.bias) << to.fraction_bits;
        return sign | ((magnitude << (to.fraction_bits - from.fraction_bits)) + rebias);
    }
    return sign | pack(unpack(magnitude, from), to);
}

uint __ventus_half_to_float(uint a) { return convert(a, HALF, FLOAT); }
ulong __ventus_float_to_double(uint a) { return convert(a, FLOAT, DOUBLE); }
uint __ventus_double_to_float(ulong a) { return convert(a, DOUBLE, FLOAT); }
uint __ventus_double_to_half(ulong a) { return convert(a, DOUBLE, HALF); }

HELPER ulong magnitude_of(long a) { return a < 0 ? -(ulong)a : a; }
HELPER ulong from_long(long a, Format to) { return (a < 0 ? sign_bit(to) : 0) | pack((Number){magnitude_of(a), 0}, to); }

ulong __ventus_long_to_double(long a) { return from_long(a, DOUBLE); }
uint __ventus_long_to_float(long a) { return from_long(a, FLOAT); }
ulong __ventus_ulong_to_double(ulong a) { return pack((Number){a, 0}, DOUBLE); }
uint __ventus_ulong_to_float(ulong a) { return pack((Number){a, 0}, FLOAT); }

// What is out of range becomes the nearest value that is not, as in the hardware's conversions.
HELPER ulong truncated_magnitude(ulong a, ulong most) {
    Number x = unpack(a & ~SIGN, DOUBLE);
    ulong magnitude = x.exponent > 11 ? most : x.exponent < -52 ? 0 : x.significand << 11 >> (11 - x.exponent);
    return magnitude < most ? magnitude : most;
}

ulong __ventus_double_to_ulong(ulong a) { return a & SIGN ? 0 : truncated_magnitude(a, ~0UL); }
long __ventus_double_to_long(ulong a) { return a & SIGN ? -truncated_magnitude(a, SIGN) : truncated_magnitude(a, ~SIGN); }

// The quotient is in `high`, and the remainder in `low`.
static __attribute__((noinline)) Wide divide(ulong a, ulong b) {
    if (b == 0) return (Wide){~0UL, a};
    if ((a | b) >> 32 == 0) return (Wide){(uint)a / (uint)b, (uint)a % (uint)b};
    ulong quotient = 0;
    int place = leading_zeros(b) - leading_zeros(a | b);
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
