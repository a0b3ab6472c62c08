// The functions that may trade accuracy for speed. The RTL has nothing faster, so they are the full ones, unless the
// approximate instructions of 2026 may be used.
// Built-ins of float, by element: half_cos half_sin half_tan half_exp half_exp2 half_exp10 half_log
// Built-ins of float, by element: half_log2 half_log10 half_powr half_divide half_recip half_sqrt half_rsqrt
// Built-ins of float, by element: native_cos native_sin native_tan native_exp native_exp2 native_exp10 native_log
// Built-ins of float, by element: native_log2 native_log10 native_powr native_divide native_recip
// Built-ins of float, by element: native_sqrt native_rsqrt

#pragma once
#include "math/float/power.cl"
#include "math/float/trigonometric.cl"

#define FULL_FUNCTIONS(PREFIX) \
    FUNCTION float PREFIX##cos(float x) { return cos(x); } \
    FUNCTION float PREFIX##sin(float x) { return sin(x); } \
    FUNCTION float PREFIX##tan(float x) { return tan(x); } \
    FUNCTION float PREFIX##exp(float x) { return exp(x); } \
    FUNCTION float PREFIX##exp2(float x) { return exp2(x); } \
    FUNCTION float PREFIX##exp10(float x) { return exp10(x); } \
    FUNCTION float PREFIX##log(float x) { return log(x); } \
    FUNCTION float PREFIX##log2(float x) { return log2(x); } \
    FUNCTION float PREFIX##log10(float x) { return log10(x); } \
    FUNCTION float PREFIX##powr(float x, float y) { return powr(x, y); } \
    FUNCTION float PREFIX##divide(float x, float y) { return x / y; } \
    FUNCTION float PREFIX##recip(float x) { return 1 / x; } \
    FUNCTION float PREFIX##sqrt(float x) { return sqrt(x); } \
    FUNCTION float PREFIX##rsqrt(float x) { return 1 / sqrt(x); }

FULL_FUNCTIONS(half_)

#if BEYOND_RTL
#define APPROXIMATE(NAME, INSTRUCTION) \
    float __attribute__((const)) __builtin_riscv_ventus_##INSTRUCTION##_approx_f32(float); \
    FUNCTION float NAME(float x) { return __builtin_riscv_ventus_##INSTRUCTION##_approx_f32(x); }
APPROXIMATE(native_cos, vcos)
APPROXIMATE(native_sin, vsin)
APPROXIMATE(native_exp2, vex2)
APPROXIMATE(native_log2, vlg2)
APPROXIMATE(native_recip, vrcp)
APPROXIMATE(native_sqrt, vsqrt)
APPROXIMATE(native_rsqrt, vrsqrt)

FUNCTION float native_divide(float x, float y) { return x * native_recip(y); }
FUNCTION float native_tan(float x) { return native_divide(native_sin(x), native_cos(x)); }
FUNCTION float native_exp(float x) { return native_exp2(x * M_LOG2E_F); }
FUNCTION float native_exp10(float x) { return native_exp2(x * (float)(M_LN10 / M_LN2)); }
FUNCTION float native_log(float x) { return native_log2(x) * M_LN2_F; }
FUNCTION float native_log10(float x) { return native_log2(x) * (float)(M_LN2 / M_LN10); }
FUNCTION float native_powr(float x, float y) { return native_exp2(y * native_log2(x)); }
#else
FULL_FUNCTIONS(native_)
#endif
