// The remainders of division, which are exact.
// Built-ins of half float double, by element: fmod remainder remquo

#pragma once
#include "math/basic.cl"

#define REAL float
#include "math/remainder.inc"
#undef REAL

#define REAL double
#include "math/remainder.inc"
#undef REAL

FUNCTION half fmod(half x, half y) { return fmod((float)x, (float)y); }
FUNCTION half remainder(half x, half y) { return remainder((float)x, (float)y); }
FUNCTION half remquo(half x, half y, int *quotient) { return remquo((float)x, (float)y, quotient); }
