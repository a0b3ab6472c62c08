/* Steps launches through the lock-step API, against logs of upstream's Spike and results from NumPy. */
#include <string.h>

#include "check.h"
#include "ventus_lockstep.h"

static ventus_model_t *model;

static int fails_with(int status, const char *text) {
    return status == VENTUS_ERROR && strstr(ventus_error(model), text);
}

static void check_result(const char *path) {
    FILE *file = fopen(path, "r");
    CHECK(file);
    uint32_t address = 0x90400000, expected, found;
    for (; fscanf(file, "%x", &expected) == 1; address += 4) {
        CHECK(ventus_read_memory(model, address, &found, 4) == 0 && found == expected);
    }
    CHECK(address > 0x90400000);
    fclose(file);
}

/* Each commit line of the log must be what the step says, in pc, word, register, value, address and data. */
static void steps_are_spikes(void) {
    FILE *log = fopen("tests/data/logs/stream_32t1w1g0n.spike.log", "r");
    CHECK(log && ventus_load(model, "tests/data/probes/stream_32t1w1g0n.metadata") == 0);
    char line[4096], text[64];
    ventus_step_t step = {0};
    uint32_t pc, word, stores = 0;
    while (fgets(line, sizeof line, log)) {
        if (sscanf(line, "core 0: 3 %x (%x)", &pc, &word) != 2 || pc < 0x80000000) {
            continue;
        }
        CHECK(ventus_step(model, 0, 0, &step) == VENTUS_RUNNING && step.pc == pc && step.word == word);
        text[0] = 0;
        if (step.file == VENTUS_VECTOR) {
            snprintf(text, sizeof text, " v%-2u %08x 0x%08x ", step.index, step.written, step.values[31]);
        } else if (step.file == VENTUS_SCALAR && !strstr(ventus_disassembly(model), "mstatus")) {
            snprintf(text, sizeof text, " x%-2u 0x%08x", step.index, step.values[0]);
        } else if (step.stored) {
            snprintf(text, sizeof text, " mem 0x%08x 0x%08x", step.addresses[7], step.data[7]);
            stores++;
        }
        CHECK(strstr(line, text) && !strstr(line, " mem ") == !(step.loaded | step.stored));
    }
    fclose(log);
    CHECK(stores > 0 && step.flags == VENTUS_IS_END && ventus_step(model, 0, 0, &step) == VENTUS_ENDED);
    check_result("tests/data/probes/stream_32t1w1g0n.expected");
}

static void any_order_of_warps_gives_the_result(void) {
    ventus_shape_t shape;
    ventus_step_t step;
    CHECK(ventus_load(model, "tests/data/probes/reduce_32t4w4g128n.metadata") == 0 && ventus_shape(model, &shape) == 0);
    CHECK(shape.groups == 4 && shape.warps_per_group == 4 && shape.lanes == 32 && shape.start_pc == 0x80000000);
    for (uint32_t warp = 0; warp < 16; warp++) {
        CHECK(ventus_place_warp(model, warp / 4, warp % 4, 0x70000000 + 0x400 * (warp / 4), 0) == 0);
    }
    uint32_t random = 1, ended = 0, steps = 0, waits = 0;
    while (ended != 0xffff) {
        random = random * 1664525 + 1013904223;
        const uint32_t warp = random >> 28;
        const int state = ventus_step(model, warp / 4, warp % 4, &step);
        CHECK(state != VENTUS_ERROR);
        CHECK(state != VENTUS_RUNNING || !step.stored || step.addresses[0] >= 0x70000000 + 0x400 * (warp / 4));
        steps += state == VENTUS_RUNNING;
        waits += state == VENTUS_AT_BARRIER;
        ended |= (uint32_t)(state == VENTUS_ENDED) << warp;
    }
    CHECK(steps == 2328 && waits > 0);
    check_result("tests/data/probes/reduce_32t4w4g128n.expected");
}

static void a_job_goes_on_to_its_next_launch(void) {
    ventus_shape_t shape;
    uint32_t total = 0;
    CHECK(ventus_load(model, "examples/reduce.toml") == 0 && ventus_shape(model, &shape) == 0 && shape.groups == 8);
    CHECK(ventus_next_launch(model) == 1 && ventus_shape(model, &shape) == 0 && shape.groups == 1);
    CHECK(ventus_next_launch(model) == 0 && fails_with(ventus_shape(model, &shape), "no launch"));
    CHECK(ventus_read_memory(model, 0x90004000, &total, 4) == 0 && total == 1024 * 1025 / 2);
}

static void the_bench_can_change_registers_and_code(void) {
    const uint32_t load_from_t0 = 0x0002a303;
    ventus_step_t step;
    uint32_t value = 0;
    CHECK(ventus_load(model, "tests/data/probes/stream_32t1w1g0n.metadata") == 0);
    CHECK(ventus_step(model, 0, 0, &step) == 0 && ventus_write_memory(model, step.next_pc, &load_from_t0, 4) == 0);
    CHECK(ventus_write_register(model, 0, 0, VENTUS_SCALAR, 5, 0, 16) == 0);
    CHECK(fails_with(ventus_step(model, 0, 0, &step), "load from 0x00000010"));
    CHECK(ventus_state(model, 0, 0, &value) == VENTUS_RUNNING && value == 0x80000004);
    CHECK(ventus_write_register(model, 0, 0, VENTUS_VECTOR, 255, 31, 7) == 0);
    CHECK(ventus_read_register(model, 0, 0, VENTUS_VECTOR, 255, 31, &value) == 0 && value == 7);
}

static void the_2026_instructions_step_on_their_machine(void) {
    // mma.m16n8k16.row.col.f32.f16.f16.f32 v8, v0, v4; vex2.approx.f32 v1, v0
    const uint32_t code[] = {0x1240140a, 0x020000aa};
    ventus_step_t step;
    CHECK(ventus_use_machine(model, "ventus-2026") == 0);
    CHECK(ventus_load(model, "tests/data/probes/stream_32t1w1g0n.metadata") == 0);
    CHECK(ventus_write_memory(model, 0x80000000, code, sizeof code) == 0);
    CHECK(ventus_step(model, 0, 0, &step) == 0 && step.index == 8 && step.flags == VENTUS_GIVES_FLOATS);
    CHECK(ventus_registers_written(model) == 4);
    CHECK(ventus_step(model, 0, 0, &step) == 0 && step.values[31] == 0x3f800000 && step.flags & VENTUS_IS_APPROXIMATE);
    CHECK(ventus_registers_written(model) == 1);
}

static void bad_calls_fail(void) {
    ventus_step_t step;
    uint32_t value;
    CHECK(fails_with(ventus_step(model, 1, 0, &step), "no warp 0 of group 1"));
    CHECK(fails_with(ventus_step(model, 0, 0, NULL), "null") && ventus_step(NULL, 0, 0, &step) == VENTUS_ERROR);
    CHECK(fails_with(ventus_read_register(model, 0, 0, VENTUS_VECTOR, 256, 0, &value), "no register 256"));
    CHECK(fails_with(ventus_read_memory(model, 4, &value, 4), "0x00000004"));
    CHECK(fails_with(ventus_load(model, "absent.metadata"), "absent.metadata"));
    CHECK(fails_with(ventus_load(model, NULL), "null") && fails_with(ventus_use_machine(model, "none"), "none"));
}

int main(void) {
    model = ventus_new();
    steps_are_spikes();
    any_order_of_warps_gives_the_result();
    a_job_goes_on_to_its_next_launch();
    the_bench_can_change_registers_and_code();
    bad_calls_fail();
    ventus_delete(model);
    model = ventus_new();
    the_2026_instructions_step_on_their_machine();
    ventus_delete(model);
    return 0;
}
