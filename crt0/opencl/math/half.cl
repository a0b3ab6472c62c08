// The transcendental functions of halves. Each is computed in single precision, and rounded once.
// Built-ins of half, by element: exp exp2 exp10 expm1 log log2 log10 log1p pow powr pown rootn cbrt
// Built-ins of half, by element: sin cos tan sincos sinpi cospi tanpi asin acos atan atan2 asinpi acospi atanpi atan2pi
// Built-ins of half, by element: sinh cosh tanh asinh acosh atanh erf erfc tgamma lgamma lgamma_r

#pragma once
#include "math/float/erf.cl"
#include "math/float/gamma.cl"
#include "math/float/hyperbolic.cl"
#include "math/float/inverse_trigonometric.cl"
#include "math/float/power.cl"

#define UNARY_IN_FLOAT(NAME) FUNCTION half NAME(half x) { return NAME((float)x); }
UNARY_IN_FLOAT(exp) UNARY_IN_FLOAT(exp2) UNARY_IN_FLOAT(exp10) UNARY_IN_FLOAT(expm1)
UNARY_IN_FLOAT(log) UNARY_IN_FLOAT(log2) UNARY_IN_FLOAT(log10) UNARY_IN_FLOAT(log1p)
UNARY_IN_FLOAT(cbrt) UNARY_IN_FLOAT(sin) UNARY_IN_FLOAT(cos) UNARY_IN_FLOAT(tan)
UNARY_IN_FLOAT(sinpi) UNARY_IN_FLOAT(cospi) UNARY_IN_FLOAT(tanpi) UNARY_IN_FLOAT(asin)
UNARY_IN_FLOAT(acos) UNARY_IN_FLOAT(atan) UNARY_IN_FLOAT(asinpi) UNARY_IN_FLOAT(acospi)
UNARY_IN_FLOAT(atanpi) UNARY_IN_FLOAT(sinh) UNARY_IN_FLOAT(cosh) UNARY_IN_FLOAT(tanh)
UNARY_IN_FLOAT(asinh) UNARY_IN_FLOAT(acosh) UNARY_IN_FLOAT(atanh) UNARY_IN_FLOAT(erf)
UNARY_IN_FLOAT(erfc) UNARY_IN_FLOAT(tgamma) UNARY_IN_FLOAT(lgamma)

FUNCTION half pow(half x, half y) { return pow((float)x, (float)y); }
FUNCTION half powr(half x, half y) { return powr((float)x, (float)y); }
FUNCTION half pown(half x, int n) { return pown((float)x, n); }
FUNCTION half rootn(half x, int n) { return rootn((float)x, n); }
FUNCTION half atan2(half y, half x) { return atan2((float)y, (float)x); }
FUNCTION half atan2pi(half y, half x) { return atan2pi((float)y, (float)x); }
FUNCTION half lgamma_r(half x, int *sign) { return lgamma_r((float)x, sign); }

FUNCTION half sincos(half x, half *cosine) {
    float float_cosine, sine = sincos((float)x, &float_cosine);
    *cosine = float_cosine;
    return sine;
}
