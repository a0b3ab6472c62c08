// Calls libgvmref.so as upstream's checker does: it retries barriers, and never steps a warp to its end.
#include "gvmref.hpp"

#include <numeric>

#include "check.h"

namespace {

constexpr uint32_t LANES = 32, WARPS = 2, ITEMS = LANES * WARPS;
constexpr uint32_t BARRIER_MASK = 0xfe00707f, BARRIER = 0x0400400b, VECTOR_LOAD_MASK = 0x707f, VECTOR_LOAD = 0x207b;

uint32_t buffer(const std::vector<uint32_t> &words) {
    uint64_t address = 0;
    CHECK(gvmref_vt_buf_alloc(4 * words.size(), &address, 0, 0, 0) == 0);
    CHECK(gvmref_vt_copy_to_dev(address, words.data(), 4 * words.size(), 0, 0) == 0);
    return address;
}

void start_reduce(uint32_t groups, uint32_t input, uint32_t totals) {
    const uint32_t arguments = buffer({input, totals});
    CHECK(gvmref_vt_upload_kernel_file("examples/reduce.riscv", 0) == 0);
    const uint32_t metadata = buffer({REDUCE_ENTRY, arguments, 1, groups * ITEMS, 1, 1, ITEMS, 1, 1, 0, 0, 0, 0, 0});
    uint64_t descriptor[12] = {0, groups, 1, 1, LANES, WARPS, metadata, 0x1000, 0, 64, 64, 0};
    CHECK(gvmref_vt_start(descriptor, 0) == 0);
}

GvmStep step_until(uint32_t group, uint32_t warp, uint32_t mask, uint32_t bits) {
    GvmStep step{};
    for (int count = 0; (step.word & mask) != bits; count++) {
        const uint32_t pc = gvmref_get_next_pc(group, warp);
        gvmref_step(group, warp, &step);
        CHECK(count < 1000 && step.pc == pc && !step.group_is_done);
        GvmScalarFile scalars;
        gvmref_get_xreg(&scalars, group, warp);
        CHECK(step.file != 1 || scalars.values[step.scalar_index] == step.scalar_value);
    }
    return step;
}

void a_barrier_holds_the_pc(uint32_t group) {
    const uint64_t barrier = step_until(group, 0, BARRIER_MASK, BARRIER).pc;
    GvmStep step;
    gvmref_step(group, 0, &step);
    CHECK(step.pc == barrier && gvmref_get_next_pc(group, 0) == barrier);
    step_until(group, 1, BARRIER_MASK, BARRIER);
    CHECK(gvmref_get_next_pc(group, 1) == barrier + 4 && gvmref_get_next_pc(group, 0) == barrier);
    gvmref_step(group, 0, &step);
    CHECK(gvmref_get_next_pc(group, 0) == barrier + 4);
}

} // namespace

int main() {
    // More groups than the model lets be unfinished.
    constexpr uint32_t GROUPS = 17 * ITEMS;
    GvmStep step;
    gvmref_step(0, 0, &step);
    CHECK(gvmref_vt_upload_kernel_file("examples/reduce.riscv", 0) == -1 && step.file == 0);

    CHECK(gvmref_vt_dev_open() == 0);
    std::vector<uint32_t> numbers(GROUPS * ITEMS);
    std::iota(numbers.begin(), numbers.end(), 1);
    const uint32_t input = buffer(numbers), totals = buffer(std::vector<uint32_t>(GROUPS));
    CHECK(input == 0x90000000);
    start_reduce(GROUPS, input, totals);
    for (uint32_t group = 0; group < GROUPS; group++) {
        CHECK(gvmref_set_warp_xreg(group, 1, 64, {std::vector<uint64_t>(64, 0xdead0000 + group)}) == 0);
        GvmScalarFile scalars;
        gvmref_get_xreg(&scalars, group, 1);
        CHECK(scalars.values[0] == 0 && scalars.values[63] == 0xdead0000 + group && scalars.values[64] == 0);
        if (group % 100 == 0) {
            a_barrier_holds_the_pc(group);
        }
    }

    // The second launch's groups are numbered on, and it reads what the first was never stepped to store.
    start_reduce(1, totals, input);
    step = step_until(GROUPS, 1, VECTOR_LOAD_MASK, VECTOR_LOAD);
    CHECK(step.file == 2 && step.mask == UINT32_MAX);
    for (uint32_t lane = 0; lane < LANES; lane++) {
        const auto first = numbers.begin() + (LANES + lane) * ITEMS;
        CHECK(step.vector_values[lane] == std::accumulate(first, first + ITEMS, 0u));
    }
    for (int count = 0; !step.group_is_done; count++) {
        CHECK(count < 2000);
        gvmref_step(GROUPS, count % WARPS, &step);
    }
    CHECK(gvmref_vt_buf_free(0, nullptr, 0, 0) == 0 && buffer({1}) == input && gvmref_vt_dev_close() == 0);
}
