// The geometric functions.
// Built-ins of half float double: dot cross length distance normalize
// Built-ins of float: fast_length fast_distance fast_normalize
// Built-ins of half float double, by element: hypot rsqrt

#pragma once
#include "math/basic.cl"

#define VECTOR JOIN(REAL, WIDTH)

#define REAL float
#include "math/geometric.inc"
#undef REAL

#define REAL double
#include "math/geometric.inc"
#undef REAL

#undef VECTOR

#define FAST_GEOMETRY(T) \
    FUNCTION float fast_length(T p) { return sqrt(dot(p, p)); } \
    FUNCTION float fast_distance(T p, T q) { return fast_length(p - q); } \
    FUNCTION T fast_normalize(T p) { return p * (dot(p, p) < FLT_MIN ? 1 : rsqrt(dot(p, p))); }
FAST_GEOMETRY(float)
FAST_GEOMETRY(float2)
FAST_GEOMETRY(float3)
FAST_GEOMETRY(float4)

// Halves are computed in single precision, and rounded once.
FUNCTION half dot(half p, half q) { return p * q; }
FUNCTION half length(half p) { return fabs(p); }
FUNCTION half distance(half p, half q) { return fabs(p - q); }
FUNCTION half normalize(half p) { return normalize((float)p); }
FUNCTION half hypot(half x, half y) { return hypot((float)x, (float)y); }
FUNCTION half rsqrt(half x) { return rsqrt((float)x); }

#define AS_FLOATS(N, p) __builtin_convertvector(p, float##N)
#define AS_HALVES(N, p) __builtin_convertvector(p, half##N)
#define HALF_GEOMETRY(N) \
    FUNCTION half dot(half##N p, half##N q) { return dot(AS_FLOATS(N, p), AS_FLOATS(N, q)); } \
    FUNCTION half length(half##N p) { return fast_length(AS_FLOATS(N, p)); } \
    FUNCTION half distance(half##N p, half##N q) { return fast_distance(AS_FLOATS(N, p), AS_FLOATS(N, q)); } \
    FUNCTION half##N normalize(half##N p) { return AS_HALVES(N, normalize(AS_FLOATS(N, p))); }
HALF_GEOMETRY(2)
HALF_GEOMETRY(3)
HALF_GEOMETRY(4)
FUNCTION half3 cross(half3 p, half3 q) { return AS_HALVES(3, cross(AS_FLOATS(3, p), AS_FLOATS(3, q))); }
FUNCTION half4 cross(half4 p, half4 q) { return (half4)(cross(p.xyz, q.xyz), 0); }
