// What every file of the built-in library starts from.
//
// A comment line of the form `Built-ins[ of KINDS][, by element]: NAMES` says which functions a file provides. KINDS
// are among `half`, `float`, `double` and `integers`, and choose by the first parameter. For each overload that a
// program calls, the toolchain writes an entry that calls the file's function or macro of that name.
//
// With `by element`, the entry makes one call for each element of its vectors, and gives scalars to every call. A
// pointer through which a second result is returned becomes a private pointer to a scalar.
//
// A name that ends in `*` may have a length, `_sat` and a rounding mode after it. A macro is expanded in the entry,
// where it can use these names:
//   Result               the type of the whole result; an integer is always unsigned
//   Element              the scalar type of the first parameter
//   LENGTH               the length of the first vector among the result and the parameters, or 1
//   INDEX                the element that this call is for
//   SATURATES, ROUNDING  what the name's suffixes ask for
//
// clang's declarations of the built-in functions are absent, so a file includes those that it calls.

#pragma once
#include <opencl-c-base.h>
#pragma OPENCL EXTENSION cl_khr_fp16 : enable

// The optimiser decides whether to inline such a function.
#define FUNCTION static __attribute__((overloadable))
#define INLINE static __attribute__((overloadable, always_inline))
// This is for long bodies and rare paths, so that a vector's elements share one copy.
#define OUT_OF_LINE static __attribute__((overloadable, noinline))

#define UNROLLED _Pragma("unroll")

enum { ROUND_BY_DEFAULT, ROUND_RTE, ROUND_RTZ, ROUND_RTP, ROUND_RTN };

// The compiler itself provides the rest.
#define PRIMITIVE __attribute__((overloadable))
#define QUERY __attribute__((overloadable, const))

QUERY size_t get_local_size(uint);
QUERY size_t get_local_linear_id(void);
PRIMITIVE void barrier(cl_mem_fence_flags);
