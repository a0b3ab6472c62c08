/* Replays the calls of upstream's PoCL of 2024 and of 2026. The argument is a folder for the reports. */
#define _POSIX_C_SOURCE 200809L
#include <dlfcn.h>
#include <fenv.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#include "check.h"

int vt_dev_open(void **device);
int vt_dev_close(void *device);
int vt_dev_caps(void **device, uint64_t capability, uint64_t *value);
int vt_buf_alloc(void *device, uint64_t size, uint64_t *address, int type, uint64_t task, uint64_t kernel);
int vt_buf_free(void *device, uint64_t size, uint64_t *address, uint64_t task, uint64_t kernel);
int vt_one_buf_free(void *device, uint64_t size, uint64_t *address, uint64_t task, uint64_t kernel);
int vt_copy_to_dev(void *device, uint64_t address, const void *source, uint64_t size, uint64_t task, uint64_t kernel);
int vt_copy_from_dev(void *device, uint64_t address, void *target, uint64_t size, uint64_t task, uint64_t kernel);
int vt_upload_kernel_file(void *device, const char *path, int kernel);
int vt_start(void *device, void *descriptor, uint64_t task);
int vt_ready_wait(void *device, uint64_t timeout);
int vt_set_perf_context(void *device, const void *context);
int vt_clear_perf_context(void *device);

enum { ITEMS = 4096, PRIVATE_BYTES = 4096 };

struct kernel {
    const char *path;
    uint32_t entry, local_size;
};

static const struct kernel VECADD = {"examples/vecadd.riscv", VECADD_ENTRY, 64};
static const struct kernel REDUCE = {"examples/reduce.riscv", REDUCE_ENTRY, 128};

static void *device;

static uint64_t buffer(const void *contents, uint64_t size) {
    uint64_t address = 0;
    CHECK(vt_buf_alloc(device, size, &address, 0, 0, 0) == 0);
    CHECK(!contents || vt_copy_to_dev(device, address, contents, size, 0, 0) == 0);
    return address;
}

static void release(uint64_t address) { CHECK(vt_one_buf_free(device, 0, &address, 0, 0) == 0); }

static uint64_t capability(uint64_t id) {
    uint64_t value = 0;
    CHECK(vt_dev_caps(NULL, id, &value) == 0);
    return value;
}

static int launch(bool is_2026, struct kernel kernel, const uint32_t arguments[3]) {
    const uint64_t groups = ITEMS / kernel.local_size;
    uint64_t lanes = 32, pool_groups = groups;
    if (is_2026) {
        /* Its pool has room only for the groups that can be resident. */
        lanes = capability(3);
        pool_groups = capability(1) * capability(8);
        CHECK(vt_set_perf_context(device, &kernel) == 0);
    } else {
        /* A __local argument, at an address that was never allocated. PoCL gives a size past the end of its source,
           so the driver must not read that. Here no byte of it can be read. */
        const void *unreadable = (const void *)(uintptr_t)16;
        CHECK(vt_copy_to_dev(device, 0x80000000u - 4096, unreadable, 4096, 0, 0) == 0);
    }
    const uint64_t argument_buffer = buffer(arguments, 3 * sizeof *arguments);
    vt_upload_kernel_file(device, kernel.path, 0);
    const uint64_t pool = buffer(NULL, (uint64_t)PRIVATE_BYTES * kernel.local_size * pool_groups);
    const uint32_t block[16] = {kernel.entry, (uint32_t)argument_buffer, 1, ITEMS, 1, 1, kernel.local_size, 1, 1};
    const uint64_t metadata = buffer(block, sizeof block);
    const uint64_t warps = kernel.local_size / lanes;
    const uint64_t values[23] = {0,    groups, 1, 1, lanes, warps, metadata, 0x4000, PRIVATE_BYTES, 64, 64, pool,
                                 ITEMS, 1, 1, kernel.local_size, 1, 1, 0, 0, 0, (uintptr_t)kernel.path, pool_groups};
    const size_t size = is_2026 ? 184 : 96;
    void *descriptor = malloc(size);
    CHECK(descriptor);
    const int started = vt_start(device, memcpy(descriptor, values, size), 0);
    free(descriptor);
    CHECK(vt_ready_wait(device, 1000) == started);
    CHECK(!is_2026 || vt_clear_perf_context(device) == 0);
    release(metadata);
    release(pool);
    release(argument_buffer);
    return started;
}

static void run_program(bool is_2026) {
    static float a[ITEMS], b[ITEMS], sum[ITEMS];
    static int32_t numbers[ITEMS], totals[ITEMS / 128];
    for (int i = 0; i < ITEMS; i++) {
        a[i] = (float)i / 3;
        b[i] = 1000 - (float)i / 7;
        numbers[i] = i * i - 5000;
    }
    CHECK(vt_dev_open(&device) == 0);
    CHECK(!is_2026 || capability(2) * capability(3) >= REDUCE.local_size);

    const uint32_t first = (uint32_t)buffer(a, sizeof a), second = (uint32_t)buffer(b, sizeof b);
    const uint32_t result = (uint32_t)buffer(NULL, sizeof sum);
    CHECK(first == 0x90000000 && second == first + sizeof a && result == second + sizeof b);
    /* The host's rounding mode must neither reach the kernel nor be lost. */
    CHECK(fesetround(FE_UPWARD) == 0);
    CHECK(launch(is_2026, VECADD, (uint32_t[]){first, second, result}) == 0);
    CHECK(fegetround() == FE_UPWARD && fesetround(FE_TONEAREST) == 0);
    CHECK(vt_copy_from_dev(device, result, sum, sizeof sum, 0, 0) == 0);
    for (int i = 0; i < ITEMS; i++) {
        CHECK(sum[i] == a[i] + b[i]);
    }

    /* A launch that faults fails, and the device goes on working. */
    CHECK(launch(is_2026, VECADD, (uint32_t[]){first, 0, result}) == -1);

    CHECK(vt_copy_to_dev(device, second, numbers, sizeof numbers, 0, 0) == 0);
    CHECK(launch(is_2026, REDUCE, (uint32_t[]){second, result + 8, 0}) == 0);
    CHECK(vt_copy_from_dev(device, result + 8, totals, sizeof totals, 0, 0) == 0);
    for (int i = 0; i < ITEMS; i++) {
        totals[i / 128] -= numbers[i];
    }
    CHECK(memcmp(totals, (int32_t[ITEMS / 128]){0}, sizeof totals) == 0);
}

static void bad_calls_fail(void) {
    uint64_t address = 0, descriptor[12] = {0, 1, 1, 1, 32, 1};
    char byte = 0;
    CHECK(vt_dev_open(NULL) == -1 && vt_dev_caps(NULL, 99, &address) == -1 && vt_dev_caps(NULL, 1, NULL) == -1);
    CHECK(vt_buf_alloc(NULL, 4, &address, 0, 0, 0) == -1 && vt_buf_alloc(&byte, 4, &address, 0, 0, 0) == -1);
    CHECK(vt_buf_alloc(device, 0, &address, 0, 0, 0) == -1 && vt_buf_alloc(device, UINT64_MAX, &address, 0, 0, 0) == -1);
    CHECK(vt_copy_to_dev(device, 0x90000000, NULL, 1, 0, 0) == -1);
    CHECK(vt_copy_to_dev(device, 0x190000000, &byte, 1, 0, 0) == -1);
    CHECK(vt_copy_from_dev(device, 0x90000000, &byte, UINT64_MAX, 0, 0) == -1);
    CHECK(vt_start(device, NULL, 0) == -1);
    descriptor[4] = 33;
    CHECK(vt_start(device, descriptor, 0) == -1);
    descriptor[4] = 32;
    CHECK(vt_upload_kernel_file(device, "README.md", 0) == -1 && vt_start(device, descriptor, 0) == -1);
    CHECK(vt_buf_free(device, 0, NULL, 0, 0) == 0 && vt_copy_from_dev(device, 0x90000000, &byte, 1, 0, 0) == -1);
    CHECK(vt_dev_close(device) == 0);
    CHECK(vt_dev_close(device) == -1);
    setenv("VENTUS_EMU_MODE", "fast", 1);
    CHECK(vt_dev_open(&device) == -1);
}

/* Upstream's selector ends the process if one of these is missing. */
static void the_rest_is_exported(void) {
    const char *names[] = {"vt_root_mem_alloc", "vt_root_mem_free", "vt_upload_kernel_bytes", "vt_finish_all_kernel",
                           "vt_dump_perf"};
    void *self = dlopen(NULL, RTLD_NOW);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        CHECK(dlsym(self, names[i]));
    }
}

static void set_path(const char *variable, const char *folder, const char *name) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    setenv(variable, path, 1);
}

int main(int count, char **arguments) {
    CHECK(count == 2);
    the_rest_is_exported();

    setenv("VENTUS_EMU_MODE", "Functional", 1);
    set_path("VENTUS_EMU_JSON", arguments[1], "2024.json");
    set_path("VENTUS_EMU_LOGS", arguments[1], "launches");
    run_program(false);
    bad_calls_fail();

    /* This device is never closed, as with PoCL. */
    setenv("VENTUS_EMU_MODE", "timed", 1);
    setenv("VENTUS_EMU_MACHINE", "ventus-2026", 1);
    setenv("VENTUS_EMU_SET", "sms=1,lanes=16", 1);
    set_path("VENTUS_EMU_JSON", arguments[1], "2026.json");
    set_path("VENTUS_EMU_DUMPS", arguments[1], "launches");
    CHECK(capability(1) == 1 && capability(3) == 16);
    run_program(true);

    /* PoCL asks for capabilities at each launch, when a relative path may no longer lead anywhere. */
    setenv("VENTUS_EMU_JSON", "examples/report.json", 1);
    CHECK(chdir(arguments[1]) == 0 && capability(1) == 1);
    return 0;
}
