/* Building programs, and launching their kernels. The expected values are the specification's. */
#include "client.h"

static void failed_builds(void) {
    cl_program program = program_of("kernel void k(global int *x) {\n    *x = MISSING;\n}");
    EQUAL(clBuildProgram(program, 0, NULL, "-no-such-option", NULL, NULL), CL_INVALID_BUILD_OPTIONS);
    EQUAL(clBuildProgram(program, 0, NULL, "", NULL, NULL), CL_BUILD_PROGRAM_FAILURE);
    EQUAL(INFO(cl_build_status, clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_STATUS), CL_BUILD_ERROR);
    HAS_TEXT("source.cl:2:10: error: ", clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG);
    NOT_MADE(clCreateKernel(program, "k", &status), CL_INVALID_PROGRAM_EXECUTABLE);

    OK(clBuildProgram(program, 0, NULL, "-Werror -D MISSING=__OPENCL_VERSION__", NULL, NULL));
    NOT_MADE(clCreateKernel(program, "other", &status), CL_INVALID_KERNEL_NAME);
    cl_mem buffer = ramp(1);
    OK(launch(MADE(clCreateKernel(program, "k", &status)), buffer, 1, NULL));
    EQUAL(element(buffer, 0), 300);
    EQUAL(clBuildProgram(program, 0, NULL, "", NULL, NULL), CL_INVALID_OPERATION);
}

/* Makes a program from the binary of another. Half of that binary must be refused. */
static cl_program reloaded(cl_program program) {
    size_t size = INFO(size_t, clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES), half = size / 2;
    const unsigned char *bytes = malloc(size);
    cl_int own_status;
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof bytes, &bytes, NULL));
    NOT_MADE(clCreateProgramWithBinary(context, 1, &device, &half, &bytes, &own_status, &status), CL_INVALID_BINARY);
    EQUAL(own_status, CL_INVALID_BINARY);
    cl_program copy = MADE(clCreateProgramWithBinary(context, 1, &device, &size, &bytes, NULL, &status));
    free((void *)bytes);
    return copy;
}

static void binaries(void) {
    cl_program original = program_of("global int total; kernel void count(global int *x) { *x = ++total; }");
    OK(clBuildProgram(original, 0, NULL, "-cl-std=CL3.0", NULL, NULL));
    cl_program copy = reloaded(original);
    OK(clBuildProgram(copy, 0, NULL, NULL, NULL, NULL));
    cl_kernel kernels[] = {MADE(clCreateKernel(original, "count", &status)), MADE(clCreateKernel(copy, "count", &status))};
    cl_mem buffer = ramp(1);
    /* Each program has a variable of its own, which lasts. */
    for (int turn = 0; turn < 4; turn++) {
        OK(launch(kernels[turn % 2], buffer, 1, NULL));
        EQUAL(element(buffer, 0), turn / 2 + 1);
    }
}

static void linking(void) {
    cl_program header = program_of("int scale(int x);\n#define FACTOR 7\n");
    cl_program callee = program_of("#include <lib/scale.h>\nint scale(int x) { return FACTOR * x + EXTRA; }");
    cl_program caller = program_of("#include \"lib/scale.h\"\nkernel void k(global int *x) { x[1] = scale(x[2]); }");
    const char *name = "lib/scale.h";
    EQUAL(clCompileProgram(caller, 0, NULL, "", 0, NULL, NULL, NULL, NULL), CL_COMPILE_PROGRAM_FAILURE);
    OK(clCompileProgram(caller, 0, NULL, "", 1, &header, &name, NULL, NULL));
    OK(clCompileProgram(callee, 0, NULL, "-DEXTRA=100", 1, &header, &name, NULL, NULL));

    cl_program unresolved = clLinkProgram(context, 0, NULL, "", 1, &caller, NULL, NULL, &status);
    EQUAL(status, CL_LINK_PROGRAM_FAILURE);
    HAS_TEXT("scale", clGetProgramBuildInfo, unresolved, device, CL_PROGRAM_BUILD_LOG);
    NOT_MADE(clLinkProgram(context, 0, NULL, "-DX", 1, &caller, NULL, NULL, &status), CL_INVALID_LINKER_OPTIONS);
    NOT_MADE(clLinkProgram(context, 0, NULL, "", 1, &header, NULL, NULL, &status), CL_INVALID_OPERATION);

    cl_program library = reloaded(MADE(clLinkProgram(context, 0, NULL, "-create-library", 1, &callee, NULL, NULL, &status)));
    EQUAL(INFO(cl_uint, clGetProgramBuildInfo, library, device, CL_PROGRAM_BINARY_TYPE), CL_PROGRAM_BINARY_TYPE_LIBRARY);
    cl_program inputs[] = {reloaded(caller), library};
    cl_program whole = MADE(clLinkProgram(context, 0, NULL, NULL, 2, inputs, NULL, NULL, &status));
    cl_mem buffer = ramp(3);
    OK(launch(MADE(clCreateKernel(whole, "k", &status)), buffer, 1, NULL));
    EQUAL(element(buffer, 1), 114);
}

static void arguments(void) {
    cl_kernel kernel = kernel_of("typedef struct { char c; long l; } Pair;"
                                 "__attribute__((vec_type_hint(uint4))) __attribute__((reqd_work_group_size(2, 1, 1)))"
                                 "kernel void k(global volatile int *restrict x, float3 v, Pair p, constant int *c) {"
                                 "    x[get_global_id(0)] = v.z + p.l + (c == 0);"
                                 "}", "-cl-kernel-arg-info");
    HAS_TEXT("vec_type_hint(uint4)", clGetKernelInfo, kernel, CL_KERNEL_ATTRIBUTES);
    HAS_TEXT("Pair", clGetKernelArgInfo, kernel, 2, CL_KERNEL_ARG_TYPE_NAME);
    EQUAL(INFO(cl_bitfield, clGetKernelArgInfo, kernel, 0, CL_KERNEL_ARG_TYPE_QUALIFIER),
          CL_KERNEL_ARG_TYPE_VOLATILE | CL_KERNEL_ARG_TYPE_RESTRICT);
    EQUAL(INFO(cl_uint, clGetKernelArgInfo, kernel, 3, CL_KERNEL_ARG_ADDRESS_QUALIFIER), CL_KERNEL_ARG_ADDRESS_CONSTANT);

    cl_float3 vector = {{1, 2, 30}};
    struct { cl_char c; cl_long l; } pair = {1, 400};
    cl_mem buffer = ramp(4);
    EQUAL(launch(kernel, buffer, 4, NULL), CL_INVALID_KERNEL_ARGS);
    EQUAL(clSetKernelArg(kernel, 4, 4, &vector), CL_INVALID_ARG_INDEX);
    EQUAL(clSetKernelArg(kernel, 1, 12, &vector), CL_INVALID_ARG_SIZE);
    EQUAL(clSetKernelArg(kernel, 1, sizeof vector, NULL), CL_INVALID_ARG_VALUE);
    OK(clSetKernelArg(kernel, 1, sizeof vector, &vector));
    OK(clSetKernelArg(kernel, 2, sizeof pair, &pair));
    OK(clSetKernelArg(kernel, 3, sizeof buffer, NULL));
    EQUAL(launch(kernel, buffer, 3, NULL), CL_INVALID_WORK_GROUP_SIZE);
    OK(launch(kernel, buffer, 4, NULL));
    EQUAL(element(buffer, 3), 431);
}

static void ranges(void) {
    const char *source = "kernel void k(global int *x) {"
                         "    x[get_global_id(1) * 8 + get_global_id(0)] = -get_local_size(0);"
                         "}";
    cl_kernel uniform = kernel_of(source, ""), ragged = kernel_of(source, "-cl-std=CL3.0");
    cl_mem buffer = ramp(64);
    const size_t offset[] = {1, 2}, global[] = {7, 2}, local[] = {4, 1}, high[] = {UINT32_MAX, 0};
    OK(launch(uniform, buffer, 0, NULL));
    OK(launch(ragged, buffer, 0, NULL));
    EQUAL(element(buffer, 0), 0);
    EQUAL(clEnqueueNDRangeKernel(queue, uniform, 4, NULL, global, NULL, 0, NULL, NULL), CL_INVALID_WORK_DIMENSION);
    EQUAL(clEnqueueNDRangeKernel(queue, uniform, 2, high, global, NULL, 0, NULL, NULL), CL_INVALID_GLOBAL_OFFSET);
    EQUAL(clEnqueueNDRangeKernel(queue, uniform, 2, offset, global, local, 0, NULL, NULL), CL_INVALID_WORK_GROUP_SIZE);
    OK(clEnqueueNDRangeKernel(queue, ragged, 2, offset, global, local, 0, NULL, NULL));
    EQUAL(element(buffer, 16), 16);
    EQUAL(element(buffer, 17), -4);
    EQUAL(element(buffer, 31), -3);
}

int main(int count, char **words) {
    const struct Case cases[] = {CASE(failed_builds), CASE(binaries), CASE(linking), CASE(arguments), CASE(ranges)};
    return run_case(cases, COUNT(cases), words[count - 1]);
}
