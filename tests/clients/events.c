/* The order of commands, callbacks and threads. The expected values are the specification's. */
#include <pthread.h>

#include "client.h"

static void user_events(void) {
    cl_command_queue second = MADE(clCreateCommandQueueWithProperties(context, device, NULL, &status));
    cl_event gate = MADE(clCreateUserEvent(context, &status)), added, read;
    cl_mem buffer = ramp(4);
    int value = -1;
    OK(clEnqueueMarkerWithWaitList(queue, 1, &gate, NULL));
    OK(launch(kernel_of(ADD_ONE, ""), buffer, 4, &added));
    OK(clEnqueueReadBuffer(second, buffer, CL_FALSE, 8, 4, &value, 1, &added, &read));
    CHECK(status_of(added) > CL_RUNNING && status_of(read) > CL_RUNNING && value == -1);
    EQUAL(clGetEventProfilingInfo(added, CL_PROFILING_COMMAND_END, 0, NULL, NULL), CL_PROFILING_INFO_NOT_AVAILABLE);
    EQUAL(clSetUserEventStatus(added, CL_COMPLETE), CL_INVALID_EVENT);
    EQUAL(clSetUserEventStatus(gate, CL_RUNNING), CL_INVALID_VALUE);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    EQUAL(clSetUserEventStatus(gate, CL_COMPLETE), CL_INVALID_OPERATION);
    OK(clFinish(second));
    EQUAL(value, 3);

    cl_event failed = MADE(clCreateUserEvent(context, &status)), skipped;
    OK(clEnqueueFillBuffer(queue, buffer, &value, 4, 0, 16, 1, &failed, &skipped));
    OK(clSetUserEventStatus(failed, -1000));
    EQUAL(clWaitForEvents(1, &skipped), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    CHECK(status_of(skipped) < 0);
    EQUAL(element(buffer, 0), 1);
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static cl_int told[3];
static size_t calls;

static void CL_CALLBACK note_status(cl_event event, cl_int reached, void *expected) {
    (void)event;
    EQUAL(reached, (intptr_t)expected);
    pthread_mutex_lock(&lock);
    told[calls++] = reached;
    pthread_cond_signal(&changed);
    pthread_mutex_unlock(&lock);
}

/* The caller holds the lock that its callbacks take, and has released their event. */
static void callbacks(void) {
    cl_event gate = MADE(clCreateUserEvent(context, &status)), marked;
    pthread_mutex_lock(&lock);
    OK(clEnqueueMarkerWithWaitList(queue, 1, &gate, &marked));
    for (intptr_t awaited = CL_COMPLETE; awaited <= CL_SUBMITTED; awaited++) {
        OK(clSetEventCallback(marked, awaited, note_status, (void *)awaited));
    }
    EQUAL(clSetEventCallback(marked, CL_QUEUED, note_status, NULL), CL_INVALID_VALUE);
    OK(clReleaseEvent(marked));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    while (calls < 3) pthread_cond_wait(&changed, &lock);
    CHECK(told[0] == CL_SUBMITTED && told[1] == CL_RUNNING && told[2] == CL_COMPLETE);
}

enum { THREADS = 4, ROUNDS = 100 };
static cl_kernel shared_kernel;
static cl_mem shared_buffer;

static void *add_many_times(void *unused) {
    cl_kernel kernel = MADE(clCloneKernel(shared_kernel, &status));
    for (int round = 0; round < ROUNDS; round++) {
        cl_mem own = ramp(8);
        cl_event event;
        OK(launch(kernel, own, 8, NULL));
        OK(launch(kernel, shared_buffer, 8, &event));
        OK(clWaitForEvents(1, &event));
        EQUAL(element(own, 7), 8);
        OK(clReleaseEvent(event));
        OK(clReleaseMemObject(own));
    }
    return unused;
}

static void threads(void) {
    pthread_t all[THREADS];
    shared_kernel = kernel_of(ADD_ONE, "");
    shared_buffer = ramp(8);
    for (int i = 0; i < THREADS; i++) EQUAL(pthread_create(&all[i], NULL, add_many_times, NULL), 0);
    for (int i = 0; i < THREADS; i++) EQUAL(pthread_join(all[i], NULL), 0);
    EQUAL(element(shared_buffer, 0), THREADS * ROUNDS);
}

/* It prints the nanoseconds of each of two launches. */
static void profiling(void) {
    cl_kernel kernel = kernel_of(ADD_ONE, "");
    cl_ulong earlier = 0;
    for (size_t global = 64; global <= 4096; global *= 64) {
        cl_event event;
        cl_ulong times[5];
        OK(launch(kernel, ramp(global), global, &event));
        OK(clFinish(queue));
        for (int i = 0; i < 5; i++) {
            times[i] = INFO(cl_ulong, clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_QUEUED + i);
            CHECK(times[i] >= earlier || i < 2);
            earlier = times[i];
        }
        printf("%llu\n", (unsigned long long)(times[3] - times[2]));
    }
}

int main(int count, char **arguments) {
    const struct Case cases[] = {CASE(user_events), CASE(callbacks), CASE(threads), CASE(profiling)};
    return run_case(cases, COUNT(cases), arguments[count - 1]);
}
