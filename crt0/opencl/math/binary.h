// Takes floats apart into integers and rounds them back, for arithmetic.cl and the functions of double precision.

#pragma once
#include "library.h"

#define BIT_63 0x8000000000000000UL

typedef struct {
    int fraction_bits, bias;
} BinaryFormat;
#define BINARY16 (BinaryFormat){10, 15}
#define BINARY32 (BinaryFormat){23, 127}
#define BINARY64 (BinaryFormat){52, 1023}

// The number significand * 2^exponent.
typedef struct {
    ulong significand;
    int exponent;
} Magnitude;

INLINE ulong infinity_bits(BinaryFormat format) { return (ulong)(2 * format.bias + 1) << format.fraction_bits; }

// A 1 that is shifted out stays in the lowest bit, so that rounding can tell a tie from more.
INLINE ulong sticky_shift(ulong x, int by) {
    by = by < 63 ? by : 63;
    return x >> by | (x >> by << by != x);
}

// The bits are those of a float without its sign.
INLINE Magnitude unpack_magnitude(ulong bits, BinaryFormat format) {
    int field = bits >> format.fraction_bits, above_least = field > 0 ? field - 1 : 0;
    ulong significand = bits - ((ulong)above_least << format.fraction_bits);
    return (Magnitude){significand, above_least + 1 - format.bias - format.fraction_bits};
}

// Rounds to the nearest float, and a tie to the even one.
INLINE ulong pack_magnitude(Magnitude x, BinaryFormat format) {
    if (x.significand == 0) return 0;
    int zeros = __builtin_clzl(x.significand), field = x.exponent - zeros + 63 + format.bias;
    ulong significand = x.significand << zeros;
    if (field < 1 || field > 2 * format.bias) {
        if (field > 0) return infinity_bits(format);
        significand = sticky_shift(significand, 1 - field);
        field = 1;
    }
    ulong kept = significand >> (63 - format.fraction_bits), rest = significand << (format.fraction_bits + 1);
    return ((ulong)(field - 1) << format.fraction_bits) + kept + ((rest | (kept & 1)) > BIT_63);
}

// An integer of 128 bits.
typedef struct {
    ulong high, low;
} Wide;

INLINE Wide wide_product(ulong a, ulong b) {
    ulong low = (ulong)(uint)a * (uint)b;
    ulong first = (a >> 32) * (uint)b + (low >> 32), second = (uint)a * (b >> 32) + (uint)first;
    return (Wide){(a >> 32) * (b >> 32) + (first >> 32) + (second >> 32), second << 32 | (uint)low};
}
