// The atomic functions of OpenCL C 1.2, and the same under the names that 1.0's extensions gave them.
// Built-ins: atomic_add atomic_sub atomic_inc atomic_dec atomic_min atomic_max atomic_and atomic_or atomic_xor
// Built-ins: atomic_xchg atomic_cmpxchg atom_xchg atom_cmpxchg
// Built-ins: atom_add atom_sub atom_inc atom_dec atom_min atom_max atom_and atom_or atom_xor

#pragma once
#include "library.h"

// Programs build locks from these, so the optimiser must move no access past one.
#define atomic_add(p, x) __atomic_fetch_add(p, x, __ATOMIC_SEQ_CST)
#define atomic_sub(p, x) __atomic_fetch_sub(p, x, __ATOMIC_SEQ_CST)
#define atomic_min(p, x) __atomic_fetch_min(p, x, __ATOMIC_SEQ_CST)
#define atomic_max(p, x) __atomic_fetch_max(p, x, __ATOMIC_SEQ_CST)
#define atomic_and(p, x) __atomic_fetch_and(p, x, __ATOMIC_SEQ_CST)
#define atomic_or(p, x) __atomic_fetch_or(p, x, __ATOMIC_SEQ_CST)
#define atomic_xor(p, x) __atomic_fetch_xor(p, x, __ATOMIC_SEQ_CST)
#define atomic_inc(p) atomic_add(p, 1)
#define atomic_dec(p) atomic_sub(p, 1)
#define atomic_cmpxchg(p, expected, x) __sync_val_compare_and_swap(p, expected, x)

// An exchange also takes a float, whose bits it moves.
INLINE volatile global uint *word_at(volatile global void *p) { return p; }
INLINE volatile local uint *word_at(volatile local void *p) { return p; }
#define atomic_xchg(p, x) __builtin_astype(__atomic_exchange_n(word_at(p), as_uint(x), __ATOMIC_SEQ_CST), Element)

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
