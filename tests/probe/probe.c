/* Takes a fresh process through the steps on its command line, on whichever driver it finds.
 * A step that rtdet refuses prints "error STATUS: message"; the exit status is then 1.
 *
 *   nms, pool, sample: run a job from jobs.h
 *   preload: load every module
 *   gpu=N: later steps use this GPU
 *   managed=BITS: tensors with as many dimensions as a set bit's place pass for managed memory
 *   threads=N: run nms in N threads at once
 *   context, destroy, pop: create, destroy or leave a context of our own
 *   forget, reset: rtdet_forget_context on it; reset the primary context
 *   stream, capture: later jobs use a stream of the current context; and are captured
 *   in-flight, primary: later jobs are not waited for; have their memory in the primary context
 *   fork: a child takes the remaining steps, then the parent does
 *   bundle=FILE, source=FILE, ptx=FILE, cubin=FILE: what `sample` runs from now on
 *   warm=ARCHS: rtdet_warm on that
 *   host: use no GPU at all */
#define _POSIX_C_SOURCE 200809L /* NOLINT: fork */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifndef _WIN32
#include <sys/wait.h>
#include <unistd.h>
#endif

#include "tests/probe/jobs.h"

extern const void *const sample_bundle;
extern const size_t sample_bundle_size;

static job_place place;
static rtdet_bundle *bundle;
static rt_buffer bundle_file;
static atomic_int absent_threads;

static void race(void *unused)
{
    (void)unused;
    absent_threads--;
    while (absent_threads > 0)
        continue;
    REQUIRE(rtdet_preload("nms_f32", place.device, NULL) == RTDET_OK);
    REQUIRE(run_nms(place) == RTDET_OK);
}

static void race_threads(int count)
{
    absent_threads = count;
    rt_run_threads(count, race, NULL);
}

static rtdet_status open_file(const char *kind, const char *path)
{
    rtdet_bundle_close(bundle);
    bundle = NULL;
    REQUIRE(rt_buffer_read(&bundle_file, path, 1 << 30) == 0);
    if (strcmp(kind, "bundle") == 0)
        return rtdet_bundle_open(bundle_file.data, bundle_file.size, &bundle);
    const int code = kind[0] == 's'   ? RTDET_CODE_SOURCE
                     : kind[0] == 'p' ? RTDET_CODE_PTX
                                      : RTDET_CODE_CUBIN;
    const rtdet_status status =
        rtdet_bundle_create(&(rtdet_code){sizeof(rtdet_code), "sample", bundle_file.data,
                                          bundle_file.size, rt_getenv("PROBE_OPTIONS"), code},
                            &bundle);
    rt_buffer_free(&bundle_file);
    return status;
}

static void fork_and_wait(void)
{
#ifdef _WIN32
    wrong("Windows can fork", __LINE__);
#else
    fflush(NULL);
    const pid_t child = fork();
    int status = 0;
    if (child != 0)
        REQUIRE(waitpid(child, &status, 0) == child && WIFEXITED(status) &&
                WEXITSTATUS(status) <= 1);
#endif
}

static rtdet_status run_on_host(void)
{
    float box[] = {0, 0, 1, 1};
    int32_t keep = -5, count = 0;
    const int64_t shape[] = {1, 4};
    const rtdet_device host = {RTDET_DEVICE_HOST, 0};
    const rtdet_dtype real = {RTDET_FLOAT, 32, 1}, integer = {RTDET_INT, 32, 1};
    const rtdet_status status =
        rtdet_nms(&(rtdet_tensor){box, host, 2, real, shape, NULL, 0},
                  &(rtdet_tensor){box, host, 1, real, shape, NULL, 0}, NULL,
                  &(rtdet_tensor){&keep, host, 1, integer, shape, NULL, 0},
                  &(rtdet_tensor){&count, host, 0, integer, NULL, NULL, 0},
                  &(rtdet_nms_options){.struct_size = sizeof(rtdet_nms_options)}, NULL);
    static const char *const drivers[] = RT_DRIVER_LIBRARIES;
    REQUIRE(keep == 0 && count == 1 && !rt_library_open(drivers[0], true));
    return status;
}

#define IS(step) (strcmp(name, step) == 0)

static void change_place(const char *name, int number)
{
    rt_cu_context popped;
    if (IS("gpu"))
        place.device = number;
    else if (IS("managed"))
        place.managed_ranks = number;
    else if (IS("context"))
        REQUIRE(driver()->context_create(&place.context, 0, place.device) == 0);
    else if (IS("destroy"))
        REQUIRE(driver()->context_destroy(place.context) == 0);
    else if (IS("pop"))
        REQUIRE(rt_cu.context_pop(&popped) == 0);
    else if (IS("primary"))
        place.context = NULL;
    else if (IS("forget"))
        rtdet_forget_context(place.context);
    else if (IS("reset"))
        REQUIRE(driver()->primary_reset(place.device) == 0);
    else if (IS("stream"))
        REQUIRE(driver()->stream_create(&place.stream, 1) == 0);
    else if (IS("capture"))
        place.in_capture = true;
    else if (IS("in-flight"))
        place.leave_in_flight = true;
    else if (IS("threads"))
        race_threads(number);
    else if (IS("fork"))
        fork_and_wait();
    else
        wrong(name, __LINE__);
}

static rtdet_status take_step(const char *name, const char *value)
{
    if (IS("nms"))
        return run_nms(place);
    if (IS("pool"))
        return run_pooling(place);
    if (IS("sample"))
        return run_sample(place, bundle);
    if (IS("host"))
        return run_on_host();
    if (IS("preload"))
        return rtdet_preload(*value ? value : NULL, place.device, place.stream);
    if (IS("warm"))
        return rtdet_warm(&(rtdet_warm_options){sizeof(rtdet_warm_options), .bundle = bundle,
                                                .archs = *value ? value : NULL});
    if (IS("bundle") || IS("source") || IS("ptx") || IS("cubin"))
        return open_file(name, value);
    change_place(name, (int)strtol(value, NULL, 10));
    return RTDET_OK;
}

int RT_MAIN(int argc, char **argv)
{
    REQUIRE(rtdet_bundle_open(sample_bundle, sample_bundle_size, &bundle) == RTDET_OK);
    int failures = 0;
    for (int i = 1; i < argc; i++) {
        char name[16];
        const char *value = argv[i];
        rt_next_item(&value, "=", name, sizeof name);
        const rtdet_status status = take_step(name, value + (*value == '='));
        if (status)
            printf("error %d: %s\n", status, rtdet_last_error());
        failures += status != RTDET_OK;
    }
    if (!place.leave_in_flight)
        rtdet_bundle_close(bundle);
    return failures > 0;
}
