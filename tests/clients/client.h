/* What the test clients of the OpenCL platform share. Each takes the name of one case, and exits with 99 if it fails. */
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define EQUAL(found, expected) equal((long long)(found), (long long)(expected), #found, __FILE__, __LINE__)
#define CHECK(condition) EQUAL(!!(condition), 1)
#define OK(call) EQUAL(call, CL_SUCCESS)
/* These two are for a call that makes an object, and whose last argument is `&status`. */
#define MADE(call) made(call, __FILE__, __LINE__)
#define NOT_MADE(call, code) (CHECK((call) == NULL), EQUAL(status, code))
#define INFO(type, function, ...) \
    ({                            \
        type value_;              \
        size_t size_;             \
        OK(function(__VA_ARGS__, sizeof value_, &value_, &size_)); \
        EQUAL(size_, sizeof value_); \
        value_;                   \
    })
#define HAS_TEXT(expected, function, ...) \
    ({                                    \
        char text_[4096];                 \
        OK(function(__VA_ARGS__, sizeof text_, text_, NULL)); \
        CHECK(strstr(text_, expected) || !fprintf(stderr, "the text is: %s\n", text_)); \
    })
#define CASE(function) {#function, function}

static _Thread_local cl_int status;
static cl_platform_id platform;
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;

static inline void equal(long long found, long long expected, const char *text, const char *file, int line) {
    if (found != expected) {
        fprintf(stderr, "%s:%d: %s is %lld, not %lld\n", file, line, text, found, expected);
        exit(99);
    }
}

static inline void *made(void *object, const char *file, int line) {
    equal(status, CL_SUCCESS, "the status", file, line);
    equal(object != NULL, 1, "object != NULL", file, line);
    return object;
}

static inline cl_program program_of(const char *source) {
    return MADE(clCreateProgramWithSource(context, 1, &source, NULL, &status));
}

/* The first kernel of the source. It alone keeps its program alive. */
static inline cl_kernel kernel_of(const char *source, const char *options) {
    cl_program program = program_of(source);
    cl_kernel kernel;
    OK(clBuildProgram(program, 0, NULL, options, NULL, NULL));
    OK(clCreateKernelsInProgram(program, 1, &kernel, NULL));
    OK(clReleaseProgram(program));
    return kernel;
}

/* A buffer of `count` integers, which are 0, 1, 2 and so on. */
static inline cl_mem ramp(size_t count) {
    int *values = malloc(count * sizeof(int));
    CHECK(values);
    for (size_t i = 0; i < count; i++) values[i] = i;
    cl_mem buffer = MADE(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, count * sizeof(int), values, &status));
    free(values);
    return buffer;
}

static inline int element(cl_mem buffer, size_t index) {
    int value;
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, index * sizeof value, sizeof value, &value, 0, NULL, NULL));
    return value;
}

/* Sets the first argument, and enqueues one dimension. */
static inline cl_int launch(cl_kernel kernel, cl_mem buffer, size_t global, cl_event *event) {
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    return clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, NULL, 0, NULL, event);
}

static inline cl_int status_of(cl_event event) {
    return INFO(cl_int, clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
}

static const char ADD_ONE[] = "kernel void add_one(global int *x) { x[get_global_id(0)] += 1; }";

struct Case {
    const char *name;
    void (*run)(void);
};

static inline void open_device(void) {
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, NULL));
    context = MADE(clCreateContext(NULL, 1, &device, NULL, NULL, &status));
    queue = MADE(clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, &status));
}

static inline int run_case(const struct Case *cases, size_t count, const char *name) {
    open_device();
    for (size_t i = 0; i < count; i++) {
        if (strcmp(cases[i].name, name) == 0) {
            cases[i].run();
            return 0;
        }
    }
    fprintf(stderr, "there is no such case\n");
    return 99;
}
