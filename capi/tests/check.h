/* What the C tests share. They run from the project's root. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition)                                                                                               \
    do {                                                                                                               \
        if (!(condition)) {                                                                                            \
            fprintf(stderr, "%s:%d: %s does not hold\n", __FILE__, __LINE__, #condition);                              \
            exit(1);                                                                                                   \
        }                                                                                                              \
    } while (0)

/* The entry of the only kernel of each example, which `run` passes in. The linter does not. */
#if !defined(VECADD_ENTRY) || !defined(REDUCE_ENTRY)
#define VECADD_ENTRY 0
#define REDUCE_ENTRY 0
#endif
