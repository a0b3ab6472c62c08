// The multiply-add that may trade accuracy for speed. It is `fma`, unless the packed instruction for halves may be
// used. That rounds to a float first, so `fma` itself cannot use it.
// Built-ins of float double, by element: mad
// Built-ins of half: mad

#pragma once
#include "library.h"

INLINE float mad(float x, float y, float z) { return __builtin_fmaf(x, y, z); }
INLINE double mad(double x, double y, double z) { return __builtin_fma(x, y, z); }

#if BEYOND_RTL
uint __attribute__((const)) __builtin_riscv_ventus_vfma_f16x2(uint, uint, uint);

INLINE half mad(half x, half y, half z) {
    return as_half((ushort)__builtin_riscv_ventus_vfma_f16x2(as_ushort(x), as_ushort(y), as_ushort(z)));
}

INLINE half2 mad(half2 x, half2 y, half2 z) {
    return as_half2(__builtin_riscv_ventus_vfma_f16x2(as_uint(x), as_uint(y), as_uint(z)));
}
#else
INLINE half mad(half x, half y, half z) { return __builtin_fmaf16(x, y, z); }
INLINE half2 mad(half2 x, half2 y, half2 z) { return (half2)(mad(x.x, y.x, z.x), mad(x.y, y.y, z.y)); }
#endif

#define MAD_IN_TWO_PARTS(T, FIRST, SECOND) \
    INLINE T mad(T x, T y, T z) { return (T)(mad(x.FIRST, y.FIRST, z.FIRST), mad(x.SECOND, y.SECOND, z.SECOND)); }
MAD_IN_TWO_PARTS(half3, xy, z)
MAD_IN_TWO_PARTS(half4, lo, hi)
MAD_IN_TWO_PARTS(half8, lo, hi)
MAD_IN_TWO_PARTS(half16, lo, hi)
