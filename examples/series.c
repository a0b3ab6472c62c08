/* An ordinary OpenCL program. It adds up 1/n^2 over more and more terms, until the sum hardly grows.
 * Build it with: cc series.c -o series -lOpenCL */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

static const char *source =
    "kernel void terms(global float *x, int first) {\n"
    "    float n = first + get_global_id(0);\n"
    "    x[get_global_id(0)] = 1 / (n * n);\n"
    "}\n"
    "kernel void fold(global float *x) {\n"
    "    x[get_global_id(0)] += x[get_global_id(0) + get_global_size(0)];\n"
    "}\n";

static void check(cl_int status) {
    if (status != CL_SUCCESS) {
        fprintf(stderr, "OpenCL error %d\n", status);
        exit(1);
    }
}

int main(void) {
    const size_t count = 512;
    cl_platform_id platform;
    cl_device_id device;
    cl_int status;
    check(clGetPlatformIDs(1, &platform, NULL));
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    check(status);
    cl_mem x = clCreateBuffer(context, CL_MEM_READ_WRITE, count * sizeof(float), NULL, &status);
    check(status);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    check(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    cl_kernel terms = clCreateKernel(program, "terms", NULL), fold = clCreateKernel(program, "fold", NULL);
    check(clSetKernelArg(terms, 0, sizeof x, &x));
    check(clSetKernelArg(fold, 0, sizeof x, &x));

    float sum = 0, part;
    cl_int first = 1;
    do {
        check(clSetKernelArg(terms, 1, sizeof first, &first));
        check(clEnqueueNDRangeKernel(queue, terms, 1, NULL, &count, NULL, 0, NULL, NULL));
        for (size_t half = count / 2; half > 0; half /= 2) {
            check(clEnqueueNDRangeKernel(queue, fold, 1, NULL, &half, NULL, 0, NULL, NULL));
        }
        check(clEnqueueReadBuffer(queue, x, CL_TRUE, 0, sizeof part, &part, 0, NULL, NULL));
        sum += part;
        first += count;
    } while (part > 2e-4f);
    printf("%d terms add up to %.4f\n", first - 1, sum);
    return 0;
}
