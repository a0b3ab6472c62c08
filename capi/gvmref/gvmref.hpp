// The reference-model interface that upstream's checker, GVM, calls at f585380. Only its symbols and layouts matter:
// the checker keeps its own header.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

struct GvmScalars {
    std::vector<uint64_t> values;
};

struct GvmScalarFile {
    uint64_t values[256];
};

struct GvmStep {
    int group_is_done;
    uint64_t pc;
    uint32_t word;
    uint32_t file; // none, scalar or vector, numbered as in ventus_lockstep.h
    uint32_t scalar_value, scalar_index;
    uint32_t vector_values[32];
    uint32_t vector_index, mask;
};
static_assert(sizeof(GvmStep) == 168 && offsetof(GvmStep, vector_values) == 32);

extern "C" {
int gvmref_vt_dev_open();
int gvmref_vt_dev_close();
int gvmref_vt_buf_alloc(uint64_t size, uint64_t *address, int type, uint64_t task, uint64_t kernel);
int gvmref_vt_buf_free(uint64_t size, uint64_t *address, uint64_t task, uint64_t kernel);
int gvmref_vt_one_buf_free(uint64_t size, uint64_t *address, uint64_t task, uint64_t kernel);
int gvmref_vt_copy_to_dev(uint64_t address, const void *source, uint64_t size, uint64_t task, uint64_t kernel);
int gvmref_vt_upload_kernel_file(const char *path, int task);
int gvmref_vt_start(void *descriptor, uint64_t task);

int gvmref_set_warp_xreg(uint32_t group, uint32_t warp, uint32_t count, GvmScalars scalars);
uint32_t gvmref_get_next_pc(uint32_t group, uint32_t warp);
void gvmref_step(uint32_t group, uint32_t warp, GvmStep *result);
void gvmref_get_xreg(GvmScalarFile *result, uint32_t group, uint32_t warp);
}
