// The template of geometric.cl.

FUNCTION REAL rsqrt(REAL x) { return 1 / sqrt(x); }

FUNCTION REAL dot(REAL p, REAL q) { return p * q; }
FUNCTION REAL length(REAL p) { return fabs(p); }
FUNCTION REAL distance(REAL p, REAL q) { return fabs(p - q); }
FUNCTION REAL normalize(REAL p) { return fabs(p) > 0 ? copysign((REAL)1, p) : p; }

// The exponent by which to scale a vector with this sum of squares, so that the sum neither overflows nor loses bits
// to underflow.
INLINE int rescaling_for(REAL squares) {
    const int up = REAL_BIAS - REAL_FRACTION_BITS - 4, down = -REAL_BIAS / 2 - 3;
    return squares < REAL_POWER_OF_TWO(-up) ? up : squares == (REAL)INFINITY ? down : 0;
}

#define WIDTH 2
#include "math/geometric_vector.inc"
#undef WIDTH

#define WIDTH 3
#include "math/geometric_vector.inc"
#undef WIDTH

#define WIDTH 4
#include "math/geometric_vector.inc"
#undef WIDTH

FUNCTION REAL hypot(REAL x, REAL y) {
    // An infinity wins even over a NaN.
    return __builtin_isinf(x) || __builtin_isinf(y) ? INFINITY : length((JOIN(REAL, 2))(x, y));
}

// The products are not fused, so that the cross product of a vector with itself is zero.
FUNCTION JOIN(REAL, 3) cross(JOIN(REAL, 3) p, JOIN(REAL, 3) q) { return p.yzx * q.zxy - p.zxy * q.yzx; }
FUNCTION JOIN(REAL, 4) cross(JOIN(REAL, 4) p, JOIN(REAL, 4) q) { return (JOIN(REAL, 4))(cross(p.xyz, q.xyz), 0); }
