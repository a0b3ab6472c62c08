// The hyperbolic functions and their inverses in double precision.
// Built-ins of double, by element: sinh cosh tanh asinh acosh atanh

#pragma once
#include "math/double/exp.cl"
#include "math/double/log.cl"

OUT_OF_LINE double sinh(double x) {
    Extended less_one = extended_expm1(extended(fabs(x)));
    Extended twice = plus(less_one, over(less_one, plus(less_one, EXTENDED_ONE)));
    return copysign(result_for(x, doubled(twice, -1)), x);
}

OUT_OF_LINE double cosh(double x) {
    Extended power = extended_exp(extended(fabs(x)));
    return result_for(x, doubled(plus(power, over(EXTENDED_ONE, power)), -1));
}

OUT_OF_LINE double tanh(double x) {
    Extended less_one = extended_expm1(doubled(extended(fabs(x)), 1));
    return copysign(result_for(x, over(less_one, plus(less_one, doubled(EXTENDED_ONE, 1)))), x);
}

OUT_OF_LINE double asinh(double x) {
    Extended a = extended(fabs(x)), square = times(a, a);
    Extended root_less_one = over(square, plus(EXTENDED_ONE, square_root(plus(square, EXTENDED_ONE))));
    return copysign(result_for(x, extended_log1p(plus(a, root_less_one))), x);
}

OUT_OF_LINE double acosh(double x) {
    if (!(x >= 1)) return NAN;
    Extended less_one = minus(extended(x), EXTENDED_ONE);
    Extended root = square_root(times(less_one, plus(extended(x), EXTENDED_ONE)));
    return fabs(nearest_double(extended_log1p(plus(less_one, root))));
}

OUT_OF_LINE double atanh(double x) {
    if (!(fabs(x) <= 1)) return NAN;
    Extended a = extended(fabs(x));
    return copysign(nearest_double(doubled(extended_log1p(over(doubled(a, 1), minus(EXTENDED_ONE, a))), -1)), x);
}
