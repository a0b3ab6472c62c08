// libgvmref.so: upstream's reference-model interface, on top of the lock-step API.
#include "gvmref.hpp"

#include <algorithm>
#include <cstdio>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "ventus_lockstep.h"

namespace {

// The checker drops a warp without stepping it to its end. No hardware holds this many groups, so the one that has
// been idle the longest must have been dropped.
constexpr size_t MAX_LIVE_GROUPS = 256;

constexpr uint64_t LOCAL_WINDOW_START = 0x70000000, LOCAL_WINDOW_END = 0x80000000;

struct Group {
    uint64_t last_use = 0;
    // By warp: a barrier that it has run, and that the checker has yet to see it pass.
    std::map<uint32_t, ventus_step_t> barriers;
};

struct Reference {
    std::unique_ptr<ventus_model_t, decltype(&ventus_delete)> model{ventus_new(), ventus_delete};
    std::set<uint32_t> buffers;
    // The hardware numbers groups on through all launches.
    uint32_t first_group = 0;
    ventus_shape_t shape{};
    std::map<uint32_t, Group> live;
    uint64_t uses = 0;
};

std::optional<Reference> reference;

ventus_model_t *model() { return reference ? reference->model.get() : nullptr; }

int refuse(const char *why) {
    std::fprintf(stderr, "ventus-emu: error: %s\n", why);
    return VENTUS_ERROR;
}

int checked(int status) {
    return status == VENTUS_ERROR ? refuse(reference ? ventus_error(model()) : "the device is not open") : status;
}

// The last stores of the launch must land before the host touches memory again.
bool finish_launch() { return checked(ventus_finish(model())) == 0; }

uint32_t index_of(uint32_t group) { return group - (reference ? reference->first_group : 0); }

Group *touch(uint32_t group) {
    if (!reference || index_of(group) >= reference->shape.groups) {
        return nullptr;
    }
    auto &live = reference->live;
    live[group].last_use = ++reference->uses;
    if (live.size() > MAX_LIVE_GROUPS) {
        const auto idlest = std::min_element(live.begin(), live.end(), [](const auto &a, const auto &b) {
            return a.second.last_use < b.second.last_use;
        });
        checked(ventus_finish_group(model(), index_of(idlest->first)));
        live.erase(idlest);
    }
    return &live[group];
}

const ventus_step_t *barrier_of(const Group *group, uint32_t warp) {
    return group && group->barriers.count(warp) ? &group->barriers.at(warp) : nullptr;
}

int state_of(uint32_t group, uint32_t warp) {
    uint32_t pc = 0;
    return ventus_state(model(), index_of(group), warp, &pc);
}

} // namespace

int gvmref_vt_dev_open() {
    reference.emplace();
    return 0;
}

int gvmref_vt_dev_close() {
    reference.reset();
    return 0;
}

int gvmref_vt_buf_alloc(uint64_t size, uint64_t *address, int, uint64_t, uint64_t) {
    uint32_t base = 0;
    if (checked(ventus_allocate(model(), size, address ? &base : nullptr)) != 0 || !address) {
        return VENTUS_ERROR;
    }
    reference->buffers.insert(base);
    *address = base;
    return 0;
}

int gvmref_vt_buf_free(uint64_t, uint64_t *, uint64_t, uint64_t) {
    if (!finish_launch()) {
        return VENTUS_ERROR;
    }
    for (const uint32_t base : reference->buffers) {
        ventus_free(model(), base);
    }
    reference->buffers.clear();
    return 0;
}

// cppcheck-suppress constParameter ; the signature is upstream's
int gvmref_vt_one_buf_free(uint64_t, uint64_t *address, uint64_t, uint64_t) {
    if (!address || !finish_launch()) {
        return VENTUS_ERROR;
    }
    // PoCL also frees buffers that it never made.
    const auto base = static_cast<uint32_t>(*address);
    return reference->buffers.erase(base) ? checked(ventus_free(model(), base)) : 0;
}

int gvmref_vt_copy_to_dev(uint64_t address, const void *source, uint64_t size, uint64_t, uint64_t) {
    if (address > UINT32_MAX || size > UINT32_MAX) {
        return refuse("a copy does not fit in 32 bits");
    }
    // PoCL fills a `__local` argument with zeros, but gives a size past the end of its source. Spike never reads that.
    std::vector<uint8_t> zeros;
    if (address >= LOCAL_WINDOW_START && address + size <= LOCAL_WINDOW_END && size > 0) {
        zeros.resize(size);
        source = zeros.data();
    }
    return finish_launch() ? checked(ventus_write_memory(model(), address, source, size)) : VENTUS_ERROR;
}

int gvmref_vt_upload_kernel_file(const char *path, int) { return checked(ventus_load_program(model(), path)); }

int gvmref_vt_start(void *descriptor, uint64_t) {
    if (checked(ventus_start(model(), static_cast<const uint64_t *>(descriptor))) != 0) {
        return VENTUS_ERROR;
    }
    reference->first_group += reference->shape.groups;
    reference->live.clear();
    return checked(ventus_shape(model(), &reference->shape));
}

// cppcheck-suppress passedByValue ; the signature is upstream's
int gvmref_set_warp_xreg(uint32_t group, uint32_t warp, uint32_t count, GvmScalars scalars) {
    touch(group);
    for (uint32_t index = 0; index < std::min<size_t>(count, scalars.values.size()); index++) {
        const auto value = static_cast<uint32_t>(scalars.values[index]);
        if (checked(ventus_write_register(model(), index_of(group), warp, VENTUS_SCALAR, index, 0, value)) != 0) {
            return VENTUS_ERROR;
        }
    }
    return 0;
}

uint32_t gvmref_get_next_pc(uint32_t group, uint32_t warp) {
    if (const ventus_step_t *barrier = barrier_of(touch(group), warp)) {
        return barrier->pc;
    }
    uint32_t pc = 0;
    checked(ventus_state(model(), index_of(group), warp, &pc));
    return pc;
}

// As in Spike, a warp stays on a barrier until it is stepped after the last of its group has arrived.
void gvmref_step(uint32_t group, uint32_t warp, GvmStep *result) {
    Group *live = touch(group);
    ventus_step_t step{};
    if (const ventus_step_t *barrier = barrier_of(live, warp)) {
        step = *barrier;
        live->barriers.erase(warp);
    } else {
        checked(ventus_step(model(), index_of(group), warp, &step));
    }
    if (live && step.flags & VENTUS_IS_BARRIER && state_of(group, warp) == VENTUS_AT_BARRIER) {
        live->barriers[warp] = step;
    }
    if (!result) {
        return;
    }
    *result = {live != nullptr, step.pc, step.word, step.file, step.values[0], step.index, {}, step.index, step.mask};
    std::copy_n(step.values, 32, result->vector_values);
    for (uint32_t other = 0; result->group_is_done && other < reference->shape.warps_per_group; other++) {
        result->group_is_done = state_of(group, other) == VENTUS_ENDED;
    }
}

void gvmref_get_xreg(GvmScalarFile *result, uint32_t group, uint32_t warp) {
    int status = 0;
    for (uint32_t index = 0; result && index < std::size(result->values); index++) {
        uint32_t value = 0;
        if (status == 0) {
            status = checked(ventus_read_register(model(), index_of(group), warp, VENTUS_SCALAR, index, 0, &value));
        }
        result->values[index] = value;
    }
}
