// The exponential functions in double precision.
// Built-ins of double, by element: exp exp2 exp10 expm1

#pragma once
#include "math/double/extended.h"

// The fit is of (2^t - 1) / t for |t| <= 1/2. The last term, 1, makes it 2^t.
static constant long EXP2_TERMS[] = {
    0x0000000007128a4dL, 0x000000007a7b07f3L, 0x00000007933c437bL, 0x0000006d493af44fL, 0x0000058b00890ae2L,
    0x00003ff97f8db4deL, 0x0002861225f0d6fbL, 0x0015d87fe78a3f9cL, 0x009d955b7dd273c4L, 0x038d611ae09418cbL,
    0x0f5fdeffc162c754L, 0x2c5c85fdf473de6aL, 0x4000000000000000L,
};

INLINE Extended extended_exp2(Extended x) {
    if (x.exponent >= 13) return doubled(EXTENDED_ONE, x.is_negative ? -(1 << 13) : 1 << 13);
    // Read with a sign, the bits after the point are the distance from the nearest integer.
    int nearest = (to_fixed(x, 1) + 1) / 2;
    long rest = to_fixed(x, 64);
    return doubled(polynomial(x.is_negative ? ~rest : rest, TERMS(EXP2_TERMS)), x.is_negative ? -nearest : nearest);
}

INLINE Extended extended_exp(Extended x) { return extended_exp2(times(x, EXTENDED_LOG2E)); }

INLINE Extended extended_expm1(Extended x) {
    Extended t = times(x, EXTENDED_LOG2E);
    if (t.exponent >= -1) return minus(extended_exp2(t), EXTENDED_ONE);
    long fixed = to_fixed(t, 64);
    return times(t, polynomial(t.is_negative ? -fixed : fixed, TERMS(EXP2_TERMS) - 1));
}

OUT_OF_LINE double exp(double x) { return result_for(x, extended_exp(extended(x))); }
OUT_OF_LINE double exp2(double x) { return result_for(x, extended_exp2(extended(x))); }
OUT_OF_LINE double expm1(double x) { return result_for(x, extended_expm1(extended(x))); }

OUT_OF_LINE double exp10(double x) {
    const Extended log2_of_ten = (Extended){0xd49a784bcd1b8afeUL, 1, false};
    return result_for(x, extended_exp2(times(extended(x), log2_of_ten)));
}
