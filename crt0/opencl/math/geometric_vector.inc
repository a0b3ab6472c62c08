// The part of geometric.inc that is repeated for each WIDTH of a VECTOR.

FUNCTION REAL dot(VECTOR p, VECTOR q) {
    REAL sum = p.x * q.x;
    UNROLLED for (int i = 1; i < WIDTH; i++) sum = fma(p[i], q[i], sum);
    return sum;
}

FUNCTION REAL length(VECTOR p) {
    int exponent = rescaling_for(dot(p, p));
    if (exponent == 0) return sqrt(dot(p, p));
    p *= REAL_POWER_OF_TWO(exponent);
    return sqrt(dot(p, p)) * REAL_POWER_OF_TWO(-exponent);
}

FUNCTION REAL distance(VECTOR p, VECTOR q) { return length(p - q); }

OUT_OF_LINE VECTOR normalize_rescaled(VECTOR p, int exponent) {
    REAL scale = REAL_POWER_OF_TWO(exponent), squares = dot(p * scale, p * scale);
    if (squares == 0) return p;
    if (__builtin_isinf(squares)) {
        UNROLLED for (int i = 0; i < WIDTH; i++) p[i] = copysign((REAL)(__builtin_isinf(p[i]) ? 1 : 0), p[i]);
        return p * rsqrt(dot(p, p));
    }
    // Scaling down comes last, so that it takes no bits from a small element.
    return exponent > 0 ? p * scale * rsqrt(squares) : p * rsqrt(squares) * scale;
}

FUNCTION VECTOR normalize(VECTOR p) {
    int exponent = rescaling_for(dot(p, p));
    return exponent == 0 ? p * rsqrt(dot(p, p)) : normalize_rescaled(p, exponent);
}
