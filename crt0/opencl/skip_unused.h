// Comes before a large source. clang generates code for an internal function only if something uses it, so every
// function is made internal, and every kernel counts as used. The toolchain ends the pragma after the source.

#pragma clang diagnostic ignored "-Wundefined-internal"
#define kernel __attribute__((__used__)) kernel
#define __kernel __attribute__((__used__)) __kernel
#pragma clang attribute __ventus.push(__attribute__((internal_linkage)), apply_to = function)
