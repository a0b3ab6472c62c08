// Loads and stores of vectors, which need only the alignment of their elements.
// Built-ins, by element: vload* vstore* vload_half* vloada_half*

#pragma once
#include "library.h"

#define PACKED_ELEMENT(offset, p) (p)[(offset) * LENGTH + INDEX]
// Aligned vectors of three lie as far apart as those of four.
#define ALIGNED_ELEMENT(offset, p) (p)[(offset) * (LENGTH == 3 ? 4 : LENGTH) + INDEX]

#define vload(offset, p) PACKED_ELEMENT(offset, p)
#define vstore(x, offset, p) (PACKED_ELEMENT(offset, p) = (x))
#define vload_half(offset, p) (float)PACKED_ELEMENT(offset, p)
#define vloada_half(offset, p) (float)ALIGNED_ELEMENT(offset, p)
