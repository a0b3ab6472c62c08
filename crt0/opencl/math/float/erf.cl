// The error functions in single precision.
// Built-ins of float, by element: erf erfc

#pragma once
#include "math/float/exp.cl"

FUNCTION float erf(float x) {
    if (fabs(x) < 1) {
        // The fit is of erf(x) / x - 1 in x^2, for |x| <= 1.
        return fma(POLYNOMIAL(x * x, 0x1.06eba2p-3f, -0x1.812674p-2f, 0x1.ce0936p-4f, -0x1.b5a302p-6f, 0x1.4245bp-8f,
                              -0x1.273ce8p-11f), x, x);
    }
    float t = min(fabs(x), 4.0f) - 1;
    // The fit is of ln erfc(1 + t) from 0 to 3, where erf reaches 1.
    ExpArgument argument = exp_argument(POLYNOMIAL(t, -0x1.d97fcp0f, -0x1.51c974p1f, -0x1.afb99cp-1f, -0x1.506p-5f,
                                                   0x1.28ep-7f, -0x1.304p-10f));
    return copysign(fma(exp_of_rest(argument.rest), -two_to_the(argument.exponent), 1.0f), x);
}

FUNCTION float erfc(float x) {
    float a = min(fabs(x), 10.5f);
    float reciprocal = 1 / (a + 2), u = a * reciprocal;
    // The fit is of (e^(a^2) erfc(a) (a + 2) - 2) / u in u - 0.5, for a <= 10.5, where erfc reaches 0.
    float tail = POLYNOMIAL(u - 0.5f, -0x1.f4f31cp0f, 0x1.2a3f1ep0f, -0x1.822c62p-4f, -0x1.93e248p-2f, 0x1.9cep-4f,
                            0x1.aeap-3f, -0x1.042p-5f, -0x1.f66p-4f, -0x1.6dp-6f);
    float square = a * a;
    float result = scaled_exp(fma(tail, u, 2.0f) * reciprocal, (FloatPair){-square, fma(-a, a, square)});
    return x < 0 ? 2 - result : result;
}
