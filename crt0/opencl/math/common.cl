// The common functions that round. The exact ones are in basic.cl.
// Built-ins of half float double, by element: degrees radians mix smoothstep

#pragma once
#include "math/basic.cl"

#define COMMON_FUNCTIONS(T) \
    FUNCTION T degrees(T x) { return x * (T)(180 / M_PI); } \
    FUNCTION T radians(T x) { return x * (T)(M_PI / 180); } \
    FUNCTION T mix(T x, T y, T share) { return fma(y - x, share, x); } \
    FUNCTION T smoothstep(T low, T high, T x) { \
        T share = x <= low ? 0 : x >= high ? 1 : (x - low) / (high - low); \
        return share * share * fma(share, (T)-2, (T)3); \
    }
COMMON_FUNCTIONS(float)
COMMON_FUNCTIONS(double)

FUNCTION half degrees(half x) { return degrees((float)x); }
FUNCTION half radians(half x) { return radians((float)x); }
FUNCTION half mix(half x, half y, half share) { return mix((float)x, (float)y, (float)share); }
FUNCTION half smoothstep(half low, half high, half x) { return smoothstep((float)low, (float)high, (float)x); }
