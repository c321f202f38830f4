#include "rtdet/nms.h"
#include "runtime/context.h"
#include "runtime/symbols.h"
#include "tools/cache/doctor.h"

typedef struct memory_api {
    RT_DRIVER_MEMORY(RT_API_FIELD)
} memory_api;

#define SYMBOL(field, symbol, result, parameters) {#symbol, offsetof(memory_api, field)},
static const rt_symbol memory_symbols[] = {RT_DRIVER_MEMORY(SYMBOL)};

typedef struct job {
    char workspace[8192];
    float boxes[3][4], scores[3];
    int32_t keep[3], count;
} job;

static rtdet_status queue_nms(int device_id, job *on_gpu)
{
    const rtdet_device gpu = {RTDET_DEVICE_CUDA, device_id};
    const rtdet_dtype real = {RTDET_FLOAT, 32, 1}, integer = {RTDET_INT, 32, 1};
    const int64_t shape[] = {3, 4};
    return rtdet_nms(
        &(rtdet_tensor){on_gpu->boxes, gpu, 2, real, shape, NULL, 0},
        &(rtdet_tensor){on_gpu->scores, gpu, 1, real, shape, NULL, 0}, NULL,
        &(rtdet_tensor){on_gpu->keep, gpu, 1, integer, shape, NULL, 0},
        &(rtdet_tensor){&on_gpu->count, gpu, 0, integer, NULL, NULL, 0},
        &(rtdet_nms_options){.struct_size = sizeof(rtdet_nms_options), .iou_threshold = 0.5},
        &(rtdet_queue){sizeof(rtdet_queue), .workspace = on_gpu,
                       .workspace_size = sizeof on_gpu->workspace});
}

static void run_in_context(const memory_api *memory, int device_id, rt_buffer *why)
{
    /* The middle box falls to the best one, so it cannot suppress the last. */
    job work = {.boxes = {{6, 0, 16, 10}, {3, 0, 13, 10}, {0, 0, 10, 10}}, .scores = {1, 2, 3}};
    unsigned long long address = 0;
    rt_cu_result result = memory->allocate(&address, sizeof work);
    if (!result)
        result = memory->copy(address, (uintptr_t)&work, sizeof work);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the driver's addresses are numbers */
    if (!result && queue_nms(device_id, (job *)(uintptr_t)address))
        rt_appendf(why, "%s", rtdet_last_error());
    if (!result)
        result = memory->synchronize();
    if (!result)
        result = memory->copy((uintptr_t)&work, address, sizeof work);
    if (why->size == 0 && rt_cu_check(result, "running the kernel"))
        rt_appendf(why, "%s", rt_last_error());
    if (why->size == 0 && (work.count != 2 || work.keep[0] != 2 || work.keep[1] != 0))
        rt_appendf(why, "the kernel ran, but kept the wrong boxes");
    if (address)
        memory->release(address);
}

bool run_small_kernel(int device_id, rt_buffer *why)
{
    memory_api memory;
    rt_scope scope;
    const char *missing = rt_bind_symbols(rt_library_open(rt_cu.path, false), &memory,
                                          memory_symbols, RT_COUNT(memory_symbols));
    if (missing) {
        rt_appendf(why, "the driver lacks %s", missing);
    } else if (rt_scope_enter(&scope, device_id, NULL)) {
        rt_appendf(why, "%s", rt_last_error());
    } else {
        run_in_context(&memory, device_id, why);
        rt_scope_leave(&scope);
    }
    return why->size == 0;
}
