// Stores that round floats and doubles to halves.
// Built-ins, by element: vstore_half* vstorea_half*

#pragma once
#include "conversions.cl"
#include "vector_data.cl"

#define vstore_half(x, offset, p) (PACKED_ELEMENT(offset, p) = convert_half(x))
#define vstorea_half(x, offset, p) (ALIGNED_ELEMENT(offset, p) = convert_half(x))
