/* Buffers, and the commands that move their bytes. The expected values are the specification's. */
#include "client.h"

static cl_mem part_of(cl_mem parent, cl_mem_flags flags, size_t origin, size_t size) {
    cl_buffer_region region = {origin, size};
    return clCreateSubBuffer(parent, flags, CL_BUFFER_CREATE_TYPE_REGION, &region, &status);
}

static void creation(void) {
    int value;
    NOT_MADE(clCreateBuffer(context, 0, 0, NULL, &status), CL_INVALID_BUFFER_SIZE);
    NOT_MADE(clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 4, NULL, &status), CL_INVALID_VALUE);
    NOT_MADE(clCreateBuffer(context, CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR, 4, &value, &status), CL_INVALID_VALUE);
    NOT_MADE(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 4, NULL, &status), CL_INVALID_HOST_PTR);
    NOT_MADE(clCreateBuffer(context, 0, 4, &value, &status), CL_INVALID_HOST_PTR);

    cl_mem_flags flags = CL_MEM_READ_ONLY | CL_MEM_HOST_WRITE_ONLY;
    cl_mem parent = MADE(clCreateBuffer(context, flags, 1024, NULL, &status)), part = MADE(part_of(parent, 0, 128, 4));
    EQUAL(INFO(cl_mem_flags, clGetMemObjectInfo, part, CL_MEM_FLAGS), flags);
    EQUAL(clEnqueueReadBuffer(queue, part, CL_TRUE, 0, 4, &value, 0, NULL, NULL), CL_INVALID_OPERATION);
    NOT_MADE(part_of(parent, CL_MEM_READ_WRITE, 0, 4), CL_INVALID_VALUE);
    NOT_MADE(part_of(parent, 0, 4, 4), CL_MISALIGNED_SUB_BUFFER_OFFSET);
    NOT_MADE(part_of(parent, 0, 128, SIZE_MAX), CL_INVALID_VALUE);
    NOT_MADE(part_of(part, 0, 0, 4), CL_INVALID_MEM_OBJECT);
}

/* It is large enough to be moved in several pieces. */
static void copies_and_fills(void) {
    const size_t count = 700000;
    cl_mem from = ramp(count), to = ramp(count), part = MADE(part_of(to, 0, 128, 128));
    OK(clEnqueueCopyBuffer(queue, from, to, 8, 0, 4 * (count - 2), 0, NULL, NULL));
    EQUAL(element(to, 0), 2);
    EQUAL(element(to, count - 3), count - 1);
    EQUAL(element(to, count - 2), count - 2);
    EQUAL(element(part, 0), 34);
    EQUAL(clEnqueueCopyBuffer(queue, to, part, 132, 0, 8, 0, NULL, NULL), CL_MEM_COPY_OVERLAP);
    EQUAL(clEnqueueCopyBuffer(queue, from, to, SIZE_MAX, 0, 8, 0, NULL, NULL), CL_INVALID_VALUE);

    int pattern[2] = {-1, -2};
    OK(clEnqueueFillBuffer(queue, from, pattern, 8, 8, 4 * (count - 4), 0, NULL, NULL));
    EQUAL(element(from, 1), 1);
    EQUAL(element(from, 2), -1);
    EQUAL(element(from, count - 3), -2);
    EQUAL(element(from, count - 2), count - 2);
    EQUAL(clEnqueueFillBuffer(queue, from, pattern, 8, 4, 8, 0, NULL, NULL), CL_INVALID_VALUE);
    EQUAL(clEnqueueFillBuffer(queue, from, pattern, 3, 0, 6, 0, NULL, NULL), CL_INVALID_VALUE);
}

/* The buffer is a cube of 4 by 4 by 4 integers. */
static void rectangles(void) {
    cl_mem cube = ramp(64);
    const size_t zero[3] = {0}, inner[3] = {4, 1, 1}, beside[3] = {8, 0, 0}, far[3] = {0, 0, 3}, region[3] = {8, 2, 2};
    const int expected[8] = {21, 22, 25, 26, 37, 38, 41, 42};
    int box[8];
    OK(clEnqueueReadBufferRect(queue, cube, CL_TRUE, inner, zero, region, 16, 64, 0, 0, box, 0, NULL, NULL));
    EQUAL(memcmp(box, expected, sizeof box), 0);
    OK(clEnqueueWriteBufferRect(queue, cube, CL_TRUE, zero, zero, region, 16, 64, 0, 0, box, 0, NULL, NULL));
    EQUAL(element(cube, 21), 42);
    /* The rows of these two boxes alternate, and share no byte. */
    OK(clEnqueueCopyBufferRect(queue, cube, cube, zero, beside, region, 16, 64, 16, 64, 0, NULL, NULL));
    EQUAL(element(cube, 23), 42);
    EQUAL(clEnqueueCopyBufferRect(queue, cube, cube, zero, inner, region, 16, 64, 16, 64, 0, NULL, NULL),
          CL_MEM_COPY_OVERLAP);
    EQUAL(clEnqueueReadBufferRect(queue, cube, CL_TRUE, far, zero, region, 16, 64, 0, 0, box, 0, NULL, NULL),
          CL_INVALID_VALUE);
    EQUAL(clEnqueueReadBufferRect(queue, cube, CL_TRUE, zero, zero, region, 4, 0, 0, 0, box, 0, NULL, NULL),
          CL_INVALID_VALUE);
}

static int *mapped(cl_mem buffer, cl_map_flags flags, size_t offset, size_t size) {
    return clEnqueueMapBuffer(queue, buffer, CL_TRUE, flags, offset, size, 0, NULL, NULL, &status);
}

static void maps(void) {
    cl_mem buffer = ramp(64), part = MADE(part_of(buffer, 0, 128, 128));
    int *view = MADE(mapped(part, CL_MAP_READ | CL_MAP_WRITE, 8, 8));
    EQUAL(view[1], 35);
    EQUAL(INFO(cl_uint, clGetMemObjectInfo, part, CL_MEM_MAP_COUNT), 1);
    view[0] = -7;
    EQUAL(clEnqueueUnmapMemObject(queue, part, view + 1, 0, NULL, NULL), CL_INVALID_VALUE);
    OK(clEnqueueUnmapMemObject(queue, part, view, 0, NULL, NULL));
    EQUAL(element(buffer, 34), -7);
    EQUAL(element(buffer, 35), 35);
    NOT_MADE(mapped(buffer, CL_MAP_READ | CL_MAP_WRITE_INVALIDATE_REGION, 0, 4), CL_INVALID_VALUE);
    NOT_MADE(mapped(part, CL_MAP_READ, 0, 132), CL_INVALID_VALUE);
}

static void host_pointers(void) {
    /* It lies in memory that cannot be written. */
    static const int inputs[4] = {1, 2, 3, 4};
    int outputs[4] = {0};
    cl_mem in = MADE(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, sizeof inputs, (void *)inputs, &status));
    cl_mem out = MADE(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, sizeof outputs, outputs, &status));
    cl_kernel kernel = kernel_of("kernel void add(global int *y, global int *x) {"
                                 "    y[get_global_id(0)] += x[get_global_id(0)];"
                                 "}", "");
    OK(clSetKernelArg(kernel, 1, sizeof in, &in));
    int *view = MADE(mapped(out, CL_MAP_WRITE, 4, 4));
    CHECK(view == outputs + 1);
    *view = 10;
    OK(clEnqueueUnmapMemObject(queue, out, view, 0, NULL, NULL));
    OK(launch(kernel, out, 4, NULL));
    OK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof outputs, outputs, 0, NULL, NULL));
    EQUAL(outputs[1], 12);
    EQUAL(outputs[3], 4);
}

int main(int count, char **arguments) {
    const struct Case cases[] = {CASE(creation), CASE(copies_and_fills), CASE(rectangles), CASE(maps), CASE(host_pointers)};
    return run_case(cases, COUNT(cases), arguments[count - 1]);
}
