// Runs the kernels of `kernels.h` on the host, a coroutine for each work-item, and prints their buffers.
//
// A sub-group function serves the work-items that are at the same place in the source and in the same round of every
// loop around it. The kernels state that place with AT, as numbers that grow as a work-item goes on.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

typedef unsigned char uchar;
typedef unsigned int uint;
typedef unsigned long ulong;
typedef void Kernel(const uint *in, uchar *marks, uint *out, uint n);

enum { LANES = 32, GROUP = ITEMS / 2, STACK_BYTES = 1 << 16, MAX_PLACE = 32 };

static struct Item {
    ucontext_t context;
    enum { READY, AT_SOME_LANES, AT_ALL_LANES, AT_BARRIER, DONE } state;
    uint place[MAX_PLACE], place_length;
    uint offered, company[LANES], company_mask;
    char stack[STACK_BYTES];
} items[GROUP], *self;

static ucontext_t scheduler;
static Kernel *running;
static uint group, in[2 * ITEMS], out[ITEMS * RESULTS];
static uchar marks[2 * ITEMS];

static void wait_as(int state, uint offered) {
    self->state = state;
    self->offered = offered;
    swapcontext(&self->context, &scheduler);
}

static void set_place(uint start, const uint *numbers, uint count) {
    memset(self->place + start, 0, (MAX_PLACE - start) * sizeof(uint));
    memcpy(self->place + start, numbers, count * sizeof(uint));
    self->place_length = start + count;
}

static uint total(int state, uint offered, uint lanes) {
    wait_as(state, offered);
    uint sum = 0;
    for (uint lane = 0; lane < lanes; lane++)
        sum += self->company_mask >> lane & 1 ? self->company[lane] : 0;
    return sum;
}

#define ENTER uint caller_place = self->place_length;
#define AT(...) set_place(caller_place, (uint[]){__VA_ARGS__}, sizeof((uint[]){__VA_ARGS__}) / sizeof(uint));
#define kernel
#define global
#define local
#define get_local_id(axis) ((uint)(self - items))
#define get_global_id(axis) (group * GROUP + get_local_id(axis))
#define barrier(flags) wait_as(AT_BARRIER, 0)
#define sub_group_any(test) (total(AT_SOME_LANES, (test) != 0, LANES) != 0)
#define sub_group_all(test) (total(AT_SOME_LANES, (test) == 0, LANES) == 0)
#define sub_group_reduce_add(word) total(AT_ALL_LANES, word, LANES)
#define sub_group_scan_inclusive_add(word) total(AT_ALL_LANES, word, get_local_id(0) % LANES + 1)
#define sub_group_broadcast(word, lane) (wait_as(AT_ALL_LANES, word), self->company[lane])

#include <kernels.h>

static int compare_places(const struct Item *a, const struct Item *b) {
    for (uint index = 0; index < MAX_PLACE; index++)
        if (a->place[index] != b->place[index])
            return a->place[index] < b->place[index] ? -1 : 1;
    return 0;
}

// Serves the earliest sub-group function at which lanes of this warp wait. Returns whether there was one.
static int serve(struct Item *warp, uint lanes) {
    struct Item *earliest = NULL;
    for (struct Item *item = warp; item < warp + lanes; item++)
        if (item->state == AT_SOME_LANES && (!earliest || compare_places(item, earliest) < 0))
            earliest = item;
    uint mask = 0;
    for (uint lane = 0; lane < lanes; lane++)
        if (earliest ? warp[lane].state == AT_SOME_LANES && compare_places(&warp[lane], earliest) == 0
                     : warp[lane].state == AT_ALL_LANES)
            mask |= 1u << lane;
    // A kernel that breaks OpenCL's rules proves nothing.
    if (!earliest && mask && mask != ~0u >> (LANES - lanes))
        abort();
    for (uint lane = 0; lane < lanes; lane++) {
        if (mask >> lane & 1) {
            for (uint other = 0; other < lanes; other++)
                warp[lane].company[other] = warp[other].offered;
            warp[lane].company_mask = mask;
            warp[lane].state = READY;
        }
    }
    return mask != 0;
}

// Returns whether the work-items were at a barrier, and not at their end.
static int pass_barrier(void) {
    for (uint index = 0; index < GROUP; index++)
        if (items[index].state != items[0].state)
            abort();
    if (items[0].state == DONE)
        return 0;
    for (uint index = 0; index < GROUP; index++)
        items[index].state = READY;
    return 1;
}

static void run_item(void) {
    running(in, marks, out, 3);
    self->state = DONE;
}

static void start(struct Item *item) {
    getcontext(&item->context);
    item->context.uc_stack = (stack_t){.ss_sp = item->stack, .ss_size = STACK_BYTES};
    item->context.uc_link = &scheduler;
    makecontext(&item->context, run_item, 0);
    item->state = READY;
    item->place_length = 0;
}

static void run_group(void) {
    for (self = items; self < items + GROUP; self++)
        start(self);
    do {
        for (self = items; self < items + GROUP; self++)
            if (self->state == READY)
                swapcontext(&scheduler, &self->context);
    } while (serve(items, LANES) || serve(items + LANES, GROUP - LANES) || pass_barrier());
}

int main(void) {
    FILE *input = fopen("in.bin", "rb");
    if (!input || fread(in, sizeof in, 1, input) != 1)
        return 1;
    for (uint index = 0; index < sizeof kernels / sizeof *kernels; index++) {
        running = kernels[index];
        memset(out, 0, sizeof out);
        memset(marks, 0, sizeof marks);
        for (group = 0; group < 2; group++)
            run_group();
        fwrite(out, sizeof out, 1, stdout);
        fwrite(marks, sizeof marks, 1, stdout);
    }
    return 0;
}
