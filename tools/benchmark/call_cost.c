/* Prints the microseconds that a C call takes on the host, and those of the bare launches that it
 * makes. Needs a GPU. */
#include <stdio.h>
#include <stdlib.h>

#include "rtdet/rtdet.h"
#include "runtime/context.h"
#include "runtime/symbols.h"

enum { BATCHES = 301, CALLS = 100, PARAMETER_BYTES = 432 };

static struct memory_api {
    RT_DRIVER_MEMORY(RT_API_FIELD)
} memory;

#define SYMBOL(field, symbol, result, parameters) {#symbol, offsetof(struct memory_api, field)},
static const rt_symbol memory_symbols[] = {RT_DRIVER_MEMORY(SYMBOL)};

/* With as many bytes of parameters as our kernels have. */
static const char empty_kernel[] = ".version 6.0\n.target sm_50\n.address_size 64\n"
                                   ".entry empty(.param .align 8 .b8 p[432]) { ret; }\n";
static rt_cu_function empty;
static char *on_gpu;

static int launch_bare(void)
{
    static char parameters[PARAMETER_BYTES];
    void *arguments[] = {parameters};
    return rt_cu.launch(empty, 1, 1, 1, 256, 1, 1, 0, NULL, arguments, NULL);
}

static int launch_two_bare(void)
{
    return launch_bare() || launch_bare(); /* NOLINT(misc-redundant-expression) */
}

static rtdet_tensor tensor(size_t kilobyte, uint8_t code, int ndim, const int64_t *shape)
{
    return (rtdet_tensor){on_gpu, {RTDET_DEVICE_CUDA, 0}, ndim, {code, 32, 1}, shape,
                          NULL,   kilobyte << 10};
}

static int call_roi_align(void)
{
    const rtdet_tensor input = tensor(8, RTDET_FLOAT, 4, (int64_t[]){1, 1, 4, 4});
    const rtdet_tensor rois = tensor(9, RTDET_FLOAT, 2, (int64_t[]){1, 5});
    const rtdet_tensor output = tensor(10, RTDET_FLOAT, 4, (int64_t[]){1, 1, 2, 2});
    const rtdet_roi_align_options options = {.struct_size = sizeof options, .spatial_scale = 1};
    return (int)rtdet_roi_align_forward(&input, &rois, &output, NULL, &options, NULL);
}

static int call_nms(void)
{
    const int64_t shape[] = {4, 4};
    const rtdet_tensor boxes = tensor(8, RTDET_FLOAT, 2, shape),
                       scores = tensor(9, RTDET_FLOAT, 1, shape);
    const rtdet_tensor keep = tensor(10, RTDET_INT, 1, shape),
                       count = tensor(11, RTDET_INT, 0, NULL);
    const rtdet_nms_options options = {.struct_size = sizeof options, .iou_threshold = 0.5};
    const rtdet_queue queue = {sizeof queue, .workspace = on_gpu, .workspace_size = 8 << 10};
    return (int)rtdet_nms(&boxes, &scores, NULL, &keep, &count, &options, &queue);
}

static double time_batch(int (*call)(void))
{
    int failed = memory.synchronize();
    const double start = rt_milliseconds();
    for (int i = 0; i < CALLS; i++)
        failed |= call();
    if (failed) {
        fprintf(stderr, "a call failed: %s\n", rtdet_last_error());
        exit(EXIT_FAILURE);
    }
    return (rt_milliseconds() - start) * 1e3 / (double)CALLS;
}

static int rising(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void compare(const char *name, int (*ours)(void), int (*bare)(void))
{
    double times[2][BATCHES];
    for (int batch = 0; batch < BATCHES; batch++) {
        times[0][batch] = time_batch(ours);
        times[1][batch] = time_batch(bare);
    }
    for (int i = 0; i < 2; i++)
        qsort(times[i], BATCHES, sizeof(double), rising);
    printf("%s %.3f %.3f\n", name, times[0][BATCHES / 2], times[1][BATCHES / 2]);
}

int main(void)
{
    rt_scope scope;
    rt_cu_module module;
    unsigned long long address;
    if (rt_scope_enter(&scope, 0, NULL) ||
        rt_bind_symbols(rt_library_open(rt_cu.path, false), &memory, memory_symbols,
                        RT_COUNT(memory_symbols)) ||
        rt_cu_check(memory.allocate(&address, 12 << 10), "allocating") ||
        rt_cu_check(rt_cu.module_load(&module, empty_kernel), "loading") ||
        rt_cu_check(rt_cu.module_function(&empty, module, "empty"), "loading")) {
        fprintf(stderr, "%s\n", rt_last_error());
        return EXIT_FAILURE;
    }
    on_gpu = (char *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
    compare("rtdet_roi_align_forward", call_roi_align, launch_bare);
    compare("rtdet_nms", call_nms, launch_two_bare);
    return EXIT_SUCCESS;
}
