/* Programs that print, fault, crash, fork and hang. The tests look at what `exec` makes of them. */
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client.h"

static void prints(void) {
    cl_kernel kernel = kernel_of("kernel void say(global int *x) { printf(\"kernel %d\\n\", x[2]); }", "");
    printf("before\n");
    OK(launch(kernel, ramp(4), 1, NULL));
    OK(clFinish(queue));
    printf("after\n");
}

/* The second and the third launch go past the end. The device works on after that. */
static void overruns(void) {
    cl_kernel kernel = kernel_of("kernel void store(global int *x) {\n"
                                 "    int i = get_global_id(0);\n"
                                 "    x[i] = 2 * i;\n"
                                 "}", "");
    cl_mem buffer = ramp(8);
    cl_event event;
    OK(launch(kernel, buffer, 8, NULL));
    OK(launch(kernel, buffer, 9, &event));
    OK(launch(kernel, buffer, 9, NULL));
    EQUAL(clFinish(queue), CL_OUT_OF_RESOURCES);
    EQUAL(status_of(event), CL_OUT_OF_RESOURCES);
    OK(launch(kernel_of(ADD_ONE, ""), buffer, 8, NULL));
    EQUAL(element(buffer, 7), 15);
}

static void races(void) {
    OK(launch(kernel_of("kernel void race(global int *x) {\n    *x = get_global_id(0);\n}", ""), ramp(1), 64, NULL));
    OK(clFinish(queue));
}

static void crashes(void) {
    const struct rlimit no_core = {0, 0};
    EQUAL(setrlimit(RLIMIT_CORE, &no_core), 0);
    OK(launch(kernel_of(ADD_ONE, ""), ramp(8), 8, NULL));
    OK(clFinish(queue));
    raise(SIGSEGV);
}

/* The launches have 1, 2 and 3 work-items, and a child makes the second. */
static void forks(void) {
    cl_kernel kernel = kernel_of(ADD_ONE, "");
    cl_mem buffer = ramp(8);
    OK(launch(kernel, buffer, 1, NULL));
    if (fork() == 0) {
        OK(launch(kernel, buffer, 2, NULL));
        _exit(0);
    }
    CHECK(wait(NULL) > 0);
    OK(launch(kernel, buffer, 3, NULL));
}

/* It closes every descriptor but the standard ones, and so gives the journal's to a file of its own. */
static void closes_files(void) {
    cl_kernel kernel = kernel_of("kernel void count(global int *x) { atomic_inc(x); }", "");
    OK(launch(kernel, ramp(1), 1, NULL));
    for (int descriptor = 3; descriptor < 64; descriptor++) close(descriptor);
    for (int i = 0; i < 8; i++) CHECK(fopen("own.txt", "a"));
    OK(launch(kernel, ramp(1), 1, NULL));
    OK(launch(kernel, ramp(1), 1, NULL));
}

static void hangs(void) {
    cl_kernel kernel = kernel_of("kernel void spin(global volatile long *x) { while (++*x > 0); }", "");
    alarm(1);
    OK(launch(kernel, ramp(2), 1, NULL));
    clFinish(queue);
}

static long peak_kilobytes(void) {
    struct rusage usage;
    EQUAL(getrusage(RUSAGE_SELF, &usage), 0);
    return usage.ru_maxrss;
}

/* Each round makes and frees a buffer and an event. A leak of 50 bytes in each would show. */
static void launches_many(void) {
    const int rounds = getenv("ROUNDS") ? atoi(getenv("ROUNDS")) : 0, warm_up = 2000;
    cl_kernel kernel = kernel_of(ADD_ONE, "");
    long early = 0;
    for (int round = -warm_up; round < rounds; round++) {
        if (round == 0) early = peak_kilobytes();
        cl_mem buffer = ramp(1);
        cl_event event;
        OK(launch(kernel, buffer, 1, &event));
        OK(clReleaseEvent(event));
        OK(clReleaseMemObject(buffer));
    }
    CHECK(rounds >= 10000 && peak_kilobytes() - early < 500);
}

int main(int count, char **arguments) {
    const struct Case cases[] = {
        CASE(prints), CASE(overruns), CASE(races), CASE(crashes), CASE(forks), CASE(hangs), CASE(launches_many),
        CASE(closes_files),
    };
    return run_case(cases, COUNT(cases), arguments[count - 1]);
}
