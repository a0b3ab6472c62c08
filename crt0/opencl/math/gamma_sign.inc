// The template of `lgamma_r`, which adds the sign of the gamma function to `lgamma`. The sign is 0 at a pole.

FUNCTION REAL lgamma_r(REAL x, int *sign) {
    REAL below = floor(x);
    if (x > 0) {
        *sign = 1;
    } else if (x > below) {
        *sign = floor(below / 2) == below / 2 ? 1 : -1;
    } else {
        *sign = 0;
    }
    return lgamma(x);
}
