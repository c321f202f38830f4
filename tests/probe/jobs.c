#include "tests/probe/jobs.h"

#include <stdio.h>
#include <stdlib.h>

#include "runtime/symbols.h"

#define SYMBOL(field, symbol, result, parameters) {#symbol, offsetof(probe_driver, field)},
static const rt_symbol symbols[] = {PROBE_DRIVER(SYMBOL)};

_Noreturn void wrong(const char *condition, int line)
{
    fprintf(stderr, "probe: line %d: not so: %s\n", line, condition);
    _Exit(3);
}

const probe_driver *driver(void)
{
    static rt_mutex lock = RT_MUTEX_INIT;
    static probe_driver calls;
    rt_lock(&lock);
    if (!calls.allocate) {
        REQUIRE(rt_driver_open() == RTDET_OK);
        /* The emulated driver has no graphs to launch. */
        rt_bind_symbols(rt_library_open(rt_cu.path, false), &calls, symbols, RT_COUNT(symbols));
    }
    rt_unlock(&lock);
    return &calls;
}

typedef struct job_memory {
    char workspace[4096];
    float boxes[3][4], scores[3], roi[5];
    uint16_t pixels[16], pooled[4];
    int32_t keep[3], count, sum;
} job_memory;

typedef rtdet_status job(job_memory *on_gpu, job_place place, const void *data);

static void enter(job_place place)
{
    rt_cu_context context = place.context;
    if (!context)
        REQUIRE(rt_cu.primary_retain(&context, place.device) == 0);
    REQUIRE(rt_cu.context_push(context) == 0);
}

static rt_cu_context leave(void)
{
    rt_cu_context context;
    REQUIRE(rt_cu.context_pop(&context) == 0 && rt_cu.context_current(&context) == 0);
    return context;
}

static void replay_capture(job_place place)
{
    void *graph, *instance;
    REQUIRE(driver()->end_capture(place.stream, &graph) == 0);
    if (graph)
        REQUIRE(driver()->graph_instantiate(&instance, graph, 0) == 0 &&
                driver()->graph_launch(instance, place.stream) == 0);
}

/* The job runs in whatever context the probe's steps have made current, and must leave it so. */
static rtdet_status run_job(job *work, job_place place, const void *data, job_memory *memory)
{
    const probe_driver *cu = driver();
    unsigned long long address;
    enter(place);
    REQUIRE(cu->allocate(&address, sizeof *memory) == 0 &&
            cu->copy(address, (uintptr_t)memory, sizeof *memory) == 0 && cu->synchronize() == 0);
    if (place.in_capture)
        REQUIRE(cu->begin_capture(place.stream, 0) == 0);
    rt_cu_context before = leave(), after;

    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the driver's addresses are numbers */
    const rtdet_status status = work((job_memory *)(uintptr_t)address, place, data);
    REQUIRE(rt_cu.context_current(&after) == 0 && after == before);
    if (place.leave_in_flight)
        return status;

    enter(place);
    if (place.in_capture)
        replay_capture(place);
    REQUIRE(cu->synchronize() == 0 && cu->copy((uintptr_t)memory, address, sizeof *memory) == 0 &&
            cu->release(address) == 0);
    leave();
    return status;
}

static rtdet_tensor tensor(job_place place, void *data, uint8_t code, uint8_t bits, int ndim,
                           const int64_t *shape)
{
    const rtdet_device plain = {RTDET_DEVICE_CUDA, place.device},
                       managed = {RTDET_DEVICE_CUDA_MANAGED, 0};
    return (rtdet_tensor){
        data, place.managed_ranks >> ndim & 1 ? managed : plain, ndim, {code, bits, 1}, shape, NULL,
        0};
}

static rtdet_status nms_job(job_memory *gpu, job_place place, const void *data)
{
    (void)data;
    const int64_t shape[] = {3, 4};
    const rtdet_tensor boxes = tensor(place, gpu->boxes, RTDET_FLOAT, 32, 2, shape);
    const rtdet_tensor scores = tensor(place, gpu->scores, RTDET_FLOAT, 32, 1, shape);
    const rtdet_tensor keep = tensor(place, gpu->keep, RTDET_INT, 32, 1, shape);
    const rtdet_tensor count = tensor(place, &gpu->count, RTDET_INT, 32, 0, NULL);
    const rtdet_nms_options options = {.struct_size = sizeof options, .iou_threshold = 0.5};
    const rtdet_queue queue = {sizeof queue, place.stream, .workspace = gpu,
                               .workspace_size = sizeof gpu->workspace};
    return rtdet_nms(&boxes, &scores, NULL, &keep, &count, &options, &queue);
}

rtdet_status run_nms(job_place place)
{
    job_memory memory = {.boxes = {{0, 0, 9, 9}, {20, 0, 29, 9}, {1, 0, 9, 9}},
                         .scores = {1, 2, 3}};
    const rtdet_status status = run_job(nms_job, place, NULL, &memory);
    REQUIRE(
        status || place.leave_in_flight ||
        (memory.count == 2 && memory.keep[0] == 2 && memory.keep[1] == 1 && memory.keep[2] == -1));
    return status;
}

static rtdet_status pooling_job(job_memory *gpu, job_place place, const void *data)
{
    (void)data;
    /* Fewer channels would go to a module that has only one tier. */
    const int64_t map[] = {1, 4, 2, 2}, rows[] = {1, 5}, bins[] = {1, 4, 1, 1};
    const rtdet_tensor input = tensor(place, gpu->pixels, RTDET_BFLOAT, 16, 4, map);
    const rtdet_tensor rois = tensor(place, gpu->roi, RTDET_FLOAT, 32, 2, rows);
    const rtdet_tensor output = tensor(place, gpu->pooled, RTDET_BFLOAT, 16, 4, bins);
    const rtdet_roi_align_options options = {
        .struct_size = sizeof options, .spatial_scale = 1, .convention = RTDET_ROI_ALIGNED};
    const rtdet_queue queue = {.struct_size = sizeof queue, .stream = place.stream};
    return rtdet_roi_align_forward(&input, &rois, &output, NULL, &options, &queue);
}

rtdet_status run_pooling(job_place place)
{
    enum { ONE = 0x3f80, TWO = 0x4000, FOUR = 0x4080 };
    job_memory memory = {.pixels = {ONE, ONE, TWO, FOUR}, .roi = {0, 0, 0, 2, 2}};
    const rtdet_status status = run_job(pooling_job, place, NULL, &memory);
    REQUIRE(status || memory.pooled[0] == TWO);
    return status;
}

static rtdet_status sample_job(job_memory *gpu, job_place place, const void *bundle)
{
    rtdet_module *module;
    const rtdet_status status =
        rtdet_module_load(bundle, "sample", place.device, place.stream, &module);
    if (status)
        return status;
    printf("tier %d\n", rtdet_module_tier(module));
    int32_t *sum = &gpu->sum, a = 40, b = 2;
    void *arguments[] = {(void *)&sum, &a, &b};
    const char *shared = rt_getenv("PROBE_SHARED_BYTES");
    const rtdet_launch launch = {sizeof launch,
                                 place.stream,
                                 {1, 1, 1},
                                 {1, 1, 1},
                                 shared ? (uint32_t)strtoul(shared, NULL, 10) : 0};
    return rtdet_module_launch(module, "sample_add", &launch, arguments);
}

rtdet_status run_sample(job_place place, const rtdet_bundle *bundle)
{
    job_memory memory = {0};
    const rtdet_status status = run_job(sample_job, place, bundle, &memory);
    REQUIRE(status || memory.sum == 42);
    return status;
}
