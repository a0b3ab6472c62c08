// The relational functions, and those that choose among elements.
// Built-ins, by element: isequal isnotequal isgreater isgreaterequal isless islessequal islessgreater
// Built-ins, by element: isfinite isinf isnan isnormal isordered isunordered signbit select bitselect
// Built-ins: any all shuffle shuffle2

#pragma once
#include "library.h"

// A scalar is true as 1, and an element of a vector as all ones.
#define TRUTH(condition) ((condition) ? (LENGTH == 1 ? 1 : -1) : 0)
#define TOP_BIT(integer) ((integer) >> (8 * sizeof(integer) - 1) & 1)

// The classes of a float are told from its bits, so that a double needs no call into software.
#define FLOAT_CLASSES(T, BITS, INFINITE_BITS, LEAST_NORMAL_BITS) \
    INLINE BITS magnitude_bits(T x) { return (BITS)(as_##BITS(x) << 1) >> 1; } \
    INLINE bool is_finite_number(T x) { return magnitude_bits(x) < INFINITE_BITS; } \
    INLINE bool is_an_infinity(T x) { return magnitude_bits(x) == INFINITE_BITS; } \
    INLINE bool is_not_a_number(T x) { return magnitude_bits(x) > INFINITE_BITS; } \
    INLINE bool is_normal_number(T x) { return is_finite_number(x) & (magnitude_bits(x) >= LEAST_NORMAL_BITS); } \
    INLINE bool has_sign_bit(T x) { return TOP_BIT(as_##BITS(x)); } \
    INLINE T merge_bits(T a, T b, T mask) { \
        return as_##T((BITS)merge_bits((ulong)as_##BITS(a), (ulong)as_##BITS(b), (ulong)as_##BITS(mask))); \
    }
#define INTEGER_MERGE(T) INLINE T merge_bits(T a, T b, T mask) { return a ^ ((a ^ b) & mask); }

// The narrower integers are promoted to int.
INTEGER_MERGE(int)
INTEGER_MERGE(uint)
INTEGER_MERGE(long)
INTEGER_MERGE(ulong)
FLOAT_CLASSES(half, ushort, 0x7c00, 0x0400)
FLOAT_CLASSES(float, uint, 0x7f800000, 0x00800000)
FLOAT_CLASSES(double, ulong, 0x7ff0000000000000, 0x0010000000000000)

#define isequal(x, y) TRUTH((x) == (y))
#define isnotequal(x, y) TRUTH((x) != (y))
#define isgreater(x, y) TRUTH((x) > (y))
#define isgreaterequal(x, y) TRUTH((x) >= (y))
#define isless(x, y) TRUTH((x) < (y))
#define islessequal(x, y) TRUTH((x) <= (y))
#define islessgreater(x, y) TRUTH(((x) < (y)) | ((x) > (y)))
#define isordered(x, y) TRUTH(!is_not_a_number(x) & !is_not_a_number(y))
#define isunordered(x, y) TRUTH(is_not_a_number(x) | is_not_a_number(y))
#define isfinite(x) TRUTH(is_finite_number(x))
#define isinf(x) TRUTH(is_an_infinity(x))
#define isnan(x) TRUTH(is_not_a_number(x))
#define isnormal(x) TRUTH(is_normal_number(x))
#define signbit(x) TRUTH(has_sign_bit(x))

#define select(a, b, condition) ((LENGTH == 1 ? (condition) != 0 : TOP_BIT(condition)) ? (b) : (a))
#define bitselect(a, b, mask) merge_bits(a, b, mask)

// A pointer reaches the only element of a scalar as well as those of a vector.
#define COMBINED_TOP_BITS(x, OPERATOR) ({ \
    Element *elements = (Element *)&(x), combined = elements[0]; \
    UNROLLED for (int i = 1; i < LENGTH; i++) combined = combined OPERATOR elements[i]; \
    TOP_BIT(combined); \
})
#define any(x) COMBINED_TOP_BITS(x, |)
#define all(x) COMBINED_TOP_BITS(x, &)

#define shuffle(x, mask) shuffle2(x, x, mask)
#define shuffle2(x, y, mask) ({ \
    Result picked; \
    UNROLLED for (int i = 0; i < LENGTH; i++) { \
        uint within = (mask)[i] & (vec_step(x) - 1); \
        picked[i] = ((mask)[i] & vec_step(x) ? (y) : (x))[within]; \
    } \
    picked; \
})
