// The signs and special cases of the power functions. The file that includes this template supplies their values for
// a base without a sign, as exp(y log x): 0^0, infinity^0 and 1^infinity may be NaNs there.

FUNCTION REAL pow(REAL x, REAL y) {
    // Squares are common, and with a constant exponent nothing else is left of the function.
    if (y == 2) return x * x;
    REAL power = power_of_magnitude(fabs(x), y);
    if (is_sign_set(x)) {
        if (trunc(y) != y) {
            power = is_finite_and_not_zero(x) ? NAN : power;
        } else if (trunc(y / 2) != y / 2) {
            power = -power;
        } else if (x == -1) {
            power = 1;
        }
    }
    return x == 1 || y == 0 ? 1 : power;
}

FUNCTION REAL powr(REAL x, REAL y) { return x < 0 ? NAN : power_of_magnitude(fabs(x), y); }

FUNCTION REAL pown(REAL x, int n) {
    if (n == 2) return x * x;
    REAL power = power_of_magnitude(fabs(x), n);
    return n == 0 ? 1 : n % 2 == 0 ? power : copysign(power, x);
}

FUNCTION REAL rootn(REAL x, int n) {
    REAL root = root_of_magnitude(fabs(x), n);
    if (n % 2 != 0) return copysign(root, x);
    return n == 0 || x < 0 ? NAN : root;
}
