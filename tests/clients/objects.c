/* The platform, the device, contexts, and how long objects live. The expected values are the specification's. */
#include "client.h"

static void queries(void) {
    cl_uint count;
    cl_device_id none;
    char tiny[2];
    OK(clGetPlatformIDs(0, NULL, &count));
    EQUAL(count, 1);
    HAS_TEXT("Ventus", clGetPlatformInfo, platform, CL_PLATFORM_NAME);
    HAS_TEXT("OpenCL 3.0 ", clGetDeviceInfo, device, CL_DEVICE_VERSION);
    EQUAL(clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof tiny, tiny, NULL), CL_INVALID_VALUE);
    EQUAL(clGetDeviceInfo(device, CL_PLATFORM_NAME, 0, NULL, NULL), CL_INVALID_VALUE);
    EQUAL(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &none, &count), CL_DEVICE_NOT_FOUND);
    EQUAL(clGetDeviceIDs(platform, 1 << 20, 1, &none, NULL), CL_INVALID_DEVICE_TYPE);
    EQUAL(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, &none, NULL), CL_INVALID_VALUE);

    cl_context_properties twice[] = {CL_CONTEXT_PLATFORM, (intptr_t)platform, CL_CONTEXT_PLATFORM, (intptr_t)platform, 0};
    NOT_MADE(clCreateContext(twice, 1, &device, NULL, NULL, &status), CL_INVALID_PROPERTY);
    NOT_MADE(clCreateContextFromType(twice + 2, CL_DEVICE_TYPE_CPU, NULL, NULL, &status), CL_DEVICE_NOT_FOUND);
    NOT_MADE(clCreateCommandQueue(context, device, 1 << 20, &status), CL_INVALID_VALUE);
}

static void lacking_features(void) {
    cl_image_format format = {CL_RGBA, CL_FLOAT};
    cl_uint formats = 1;
    EQUAL(INFO(cl_bool, clGetDeviceInfo, device, CL_DEVICE_IMAGE_SUPPORT), CL_FALSE);
    EQUAL(INFO(cl_bool, clGetDeviceInfo, device, CL_DEVICE_PIPE_SUPPORT), CL_FALSE);
    EQUAL(INFO(cl_bitfield, clGetDeviceInfo, device, CL_DEVICE_SVM_CAPABILITIES), 0);
    NOT_MADE(clCreateImage2D(context, 0, &format, 4, 4, 0, NULL, &status), CL_INVALID_OPERATION);
    NOT_MADE(clCreatePipe(context, 0, 4, 4, NULL, &status), CL_INVALID_OPERATION);
    NOT_MADE(clCreateProgramWithIL(context, "il", 2, &status), CL_INVALID_OPERATION);
    NOT_MADE(clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, &status),
             CL_INVALID_QUEUE_PROPERTIES);
    CHECK(clSVMAlloc(context, 0, 4, 0) == NULL);
    OK(clGetSupportedImageFormats(context, 0, CL_MEM_OBJECT_IMAGE2D, 0, NULL, &formats));
    EQUAL(formats, 0);
}

static void wrong_handles(void) {
    cl_mem buffer = ramp(4);
    cl_kernel kernel = kernel_of(ADD_ONE, "");
    EQUAL(clFinish((cl_command_queue)buffer), CL_INVALID_COMMAND_QUEUE);
    EQUAL(clRetainContext((cl_context)queue), CL_INVALID_CONTEXT);
    EQUAL(clSetKernelArg(kernel, 0, sizeof queue, &queue), CL_INVALID_MEM_OBJECT);

    cl_context other = MADE(clCreateContext(NULL, 1, &device, NULL, NULL, &status));
    cl_event foreign = MADE(clCreateUserEvent(other, &status));
    EQUAL(clEnqueueMarkerWithWaitList(queue, 1, &foreign, NULL), CL_INVALID_CONTEXT);
    EQUAL(clEnqueueMarkerWithWaitList(queue, 1, (cl_event *)&buffer, NULL), CL_INVALID_EVENT_WAIT_LIST);
    EQUAL(clEnqueueMarkerWithWaitList(queue, 1, NULL, NULL), CL_INVALID_EVENT_WAIT_LIST);

    OK(clReleaseMemObject(buffer));
    EQUAL(clReleaseMemObject(buffer), CL_INVALID_MEM_OBJECT);
}

static char freed[8];

static void CL_CALLBACK buffer_freed(cl_mem buffer, void *letter) {
    (void)buffer;
    strcat(freed, letter);
}

static void CL_CALLBACK context_freed(cl_context freed_context, void *letter) {
    CHECK(freed_context == context);
    strcat(freed, letter);
}

static void lifetimes(void) {
    cl_mem parent = ramp(64);
    cl_buffer_region region = {128, 128};
    cl_mem part = MADE(clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status));
    cl_kernel kernel = kernel_of(ADD_ONE, "");
    OK(clSetContextDestructorCallback(context, context_freed, "d"));
    OK(clSetMemObjectDestructorCallback(parent, buffer_freed, "c"));
    OK(clSetMemObjectDestructorCallback(parent, buffer_freed, "b"));
    OK(clSetMemObjectDestructorCallback(part, buffer_freed, "a"));
    OK(clRetainMemObject(part));
    EQUAL(INFO(cl_uint, clGetMemObjectInfo, part, CL_MEM_REFERENCE_COUNT), 2);
    OK(clReleaseMemObject(part));

    /* Commands that are held back keep all that they need. */
    int result = 0;
    cl_event gate = MADE(clCreateUserEvent(context, &status)), done;
    OK(clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL));
    OK(launch(kernel, part, 32, NULL));
    OK(clEnqueueReadBuffer(queue, part, CL_FALSE, 0, sizeof result, &result, 0, NULL, &done));
    OK(clReleaseKernel(kernel));
    OK(clReleaseMemObject(parent));
    OK(clReleaseMemObject(part));
    OK(clReleaseCommandQueue(queue));
    OK(clReleaseContext(context));
    EQUAL(strcmp(freed, ""), 0);

    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clWaitForEvents(1, &done));
    EQUAL(result, 33);
    EQUAL(strcmp(freed, "abc"), 0);
    OK(clReleaseEvent(gate));
    OK(clReleaseEvent(done));
    EQUAL(strcmp(freed, "abcd"), 0);
}

/* The test gives the machine 3 SMs of 4 warps and 16 lanes. */
static void limits(void) {
    EQUAL(INFO(cl_uint, clGetDeviceInfo, device, CL_DEVICE_MAX_COMPUTE_UNITS), 3);
    size_t largest = INFO(size_t, clGetDeviceInfo, device, CL_DEVICE_MAX_WORK_GROUP_SIZE), larger = largest + 1;
    EQUAL(largest, 64);
    cl_ulong local_bytes = INFO(cl_ulong, clGetDeviceInfo, device, CL_DEVICE_LOCAL_MEM_SIZE);
    cl_kernel kernel = kernel_of("kernel void last(global int *x, local int *l, int n) {"
                                 "    l[n - 1 - get_local_id(0)] = get_local_id(0);"
                                 "    barrier(CLK_LOCAL_MEM_FENCE);"
                                 "    x[get_local_id(0)] = l[n - 64 + get_local_id(0)];"
                                 "}", "");
    cl_mem buffer = ramp(largest);
    cl_int words = local_bytes / 4;
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    OK(clSetKernelArg(kernel, 1, local_bytes, NULL));
    OK(clSetKernelArg(kernel, 2, sizeof words, &words));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &largest, &largest, 0, NULL, NULL));
    EQUAL(element(buffer, 0), 63);
    EQUAL(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &larger, &larger, 0, NULL, NULL), CL_INVALID_WORK_GROUP_SIZE);
    OK(clSetKernelArg(kernel, 1, local_bytes + 1, NULL));
    EQUAL(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &largest, &largest, 0, NULL, NULL), CL_OUT_OF_RESOURCES);

    size_t most = INFO(cl_ulong, clGetDeviceInfo, device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    NOT_MADE(clCreateBuffer(context, 0, most + 1, NULL, &status), CL_INVALID_BUFFER_SIZE);
    cl_mem huge = MADE(clCreateBuffer(context, 0, most, NULL, &status));
    NOT_MADE(clCreateBuffer(context, 0, most, NULL, &status), CL_MEM_OBJECT_ALLOCATION_FAILURE);
    OK(clReleaseMemObject(huge));
    MADE(clCreateBuffer(context, 0, most, NULL, &status));
}

int main(int count, char **arguments) {
    const struct Case cases[] = {CASE(queries), CASE(lacking_features), CASE(wrong_handles), CASE(lifetimes), CASE(limits)};
    return run_case(cases, COUNT(cases), arguments[count - 1]);
}
