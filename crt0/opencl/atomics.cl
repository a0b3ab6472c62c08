// The atomic functions of OpenCL C 1.2, and the same under the names of the extensions, which add those of 64 bits.
// Built-ins: atomic_add atomic_sub atomic_inc atomic_dec atomic_min atomic_max atomic_and atomic_or atomic_xor
// Built-ins: atomic_xchg atomic_cmpxchg atom_xchg atom_cmpxchg
// Built-ins: atom_add atom_sub atom_inc atom_dec atom_min atom_max atom_and atom_or atom_xor

#pragma once
#include "atomics.h"

#define atomic_add(p, x) fetch_add(ATOMIC_OBJECT(p), x)
#define atomic_sub(p, x) fetch_sub(ATOMIC_OBJECT(p), x)
#define atomic_min(p, x) fetch_min(ATOMIC_OBJECT(p), x)
#define atomic_max(p, x) fetch_max(ATOMIC_OBJECT(p), x)
#define atomic_and(p, x) __ventus_atomic_and(ATOMIC_OBJECT(p), x)
#define atomic_or(p, x) __ventus_atomic_or(ATOMIC_OBJECT(p), x)
#define atomic_xor(p, x) __ventus_atomic_xor(ATOMIC_OBJECT(p), x)
#define atomic_inc(p) atomic_add(p, 1)
#define atomic_dec(p) atomic_sub(p, 1)
#define atomic_xchg(p, x) __ventus_atomic_xchg(ATOMIC_OBJECT(p), x)
#define atomic_cmpxchg(p, expected, x) __ventus_atomic_cmpxchg(ATOMIC_OBJECT(p), expected, x)

#define atom_add atomic_add
#define atom_sub atomic_sub
#define atom_min atomic_min
#define atom_max atomic_max
#define atom_and atomic_and
#define atom_or atomic_or
#define atom_xor atomic_xor
#define atom_inc atomic_inc
#define atom_dec atomic_dec
#define atom_cmpxchg atomic_cmpxchg
#define atom_xchg atomic_xchg
