// The functions whose result is exact or rounded once.
// Built-ins of half float double, by element: fabs copysign fma sqrt floor ceil trunc rint round fmin fmax
// Built-ins of half float double, by element: fdim maxmag minmag nextafter modf fract frexp ldexp ilogb logb
// Built-ins of half float double, by element: min max clamp step sign
// Built-ins of integers, by element: nan

#pragma once
#include "math/real.h"

#define REAL half
#include "math/basic.inc"
#undef REAL

#define REAL float
#include "math/basic.inc"
#undef REAL

#define REAL double
#include "math/basic.inc"
#undef REAL
