/* Prints what an empty launch costs on the first OpenCL platform, in microseconds of CPU time and of wall time.
 * docs/applications.md has the figures. Build it with: cc -O2 benches/launches.c -o launches -lOpenCL */
#include <time.h>

#include "../tests/clients/client.h"

enum { WARM_UP = 200, LAUNCHES = 10000 };

static double microseconds(clockid_t clock) {
    struct timespec now;
    EQUAL(clock_gettime(clock, &now), 0);
    return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

static void launch_and_wait(cl_kernel kernel, int times) {
    const size_t one = 1;
    for (int i = 0; i < times; i++) {
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, 0, NULL, NULL));
        OK(clFinish(queue));
    }
}

int main(void) {
    open_device();
    cl_kernel kernel = kernel_of("kernel void empty(void) {}", "");
    launch_and_wait(kernel, WARM_UP);
    double cpu = microseconds(CLOCK_PROCESS_CPUTIME_ID), wall = microseconds(CLOCK_MONOTONIC);
    launch_and_wait(kernel, LAUNCHES);
    cpu = microseconds(CLOCK_PROCESS_CPUTIME_ID) - cpu;
    wall = microseconds(CLOCK_MONOTONIC) - wall;
    printf("%.1f us of CPU time, %.1f us of wall time\n", cpu / LAUNCHES, wall / LAUNCHES);
    return 0;
}
