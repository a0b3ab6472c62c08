// The error functions in double precision.
// Built-ins of double, by element: erf erfc

#pragma once
#include "math/double/exp.cl"

// The fit is of erf(x) / x in x^2, for |x| <= 1/2.
static constant long ERF_TERMS[] = {
    -0x0000009cfda9274eL, 0x000006ddd910b7ccL, -0x00003e9773ee603cL, 0x0001f9a2a6635fe8L, -0x000e016d91ea089cL,
    0x005596f342a98d23L, -0x01b82ce3127f7396L, 0x0738bc86810aca32L, -0x1812746b0379e669L, 0x48375d410a6db447L,
};

// The fit is of e^(a^2) erfc(a) / 2w in 1/2 - w, where w = 4 / (a + 4), for a <= 28. Beyond that, erfc is 0.
static constant long ERFC_TERMS[] = {
    0x0007cdb63c9819f5L, -0x0002bc487796b79aL, -0x0020ab8c848604cdL, 0x0003a2d261db7186L, 0x00428e569136345fL,
    -0x001534dbf9f8d75fL, -0x0071965ac5e88259L, 0x005fc123d3a87ef3L, 0x009d867a8125f965L, -0x013c7440d5e91e85L,
    -0x001e7ebd7777a24eL, 0x02e59bb7b741274cL, -0x03ba50876187aa8eL, -0x01269b5709946d16L, 0x0c847a38fff4d78cL,
    -0x1b00c0529fc33582L, 0x271b7a591d1ce8f5L, -0x2c8bfb1498118c49L, 0x2a595846e20021bbL, -0x229d59635a056c10L,
    0x18be202d26c70869L, -0x0f9ff18f65a4e031L, 0x08c4995f8470aa21L,
};

// The argument has no sign.
INLINE Extended extended_erfc(Extended a) {
    Extended four = doubled(EXTENDED_ONE, 2), w = over(four, plus(a, four));
    Extended factor = times(doubled(w, 1), polynomial(BIT_63 - to_fixed(w, 64), TERMS(ERFC_TERMS)));
    return times(factor, extended_exp(negative_of(times(a, a))));
}

OUT_OF_LINE double erf(double x) {
    Extended a = extended(fabs(x));
    Extended result = a.exponent < -1 ? times(a, polynomial(to_fixed(times(a, a), 64), TERMS(ERF_TERMS)))
                                      : minus(EXTENDED_ONE, extended_erfc(a));
    return copysign(result_for(x, result), x);
}

OUT_OF_LINE double erfc(double x) {
    Extended result = extended_erfc(extended(fabs(x)));
    return result_for(x, is_sign_set(x) ? minus(doubled(EXTENDED_ONE, 1), result) : result);
}
