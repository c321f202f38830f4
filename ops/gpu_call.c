#include "ops/gpu_call.h"

#include <inttypes.h>
#include <string.h>

#include "ops/own_bundle.h"

static rtdet_status read_queue(const rtdet_queue *theirs, size_t needed, rtdet_queue *queue)
{
    *queue = (rtdet_queue){0};
    const rtdet_status status = theirs ? rt_read_struct("queue", theirs, queue, sizeof *queue,
                                                        RT_END_OF(rtdet_queue, workspace_size))
                                       : RTDET_OK;
    if (status || needed == 0)
        return status;
    if (!queue->workspace || queue->workspace_size < needed)
        return rt_fail(RTDET_ERROR_ARGUMENT, "the workspace has %zu bytes, but this call needs %zu",
                       queue->workspace ? queue->workspace_size : 0, needed);
    if ((uintptr_t)queue->workspace % 256 != 0)
        return rt_fail(RTDET_ERROR_ARGUMENT, "the workspace is at %p, but must be 256-byte aligned",
                       queue->workspace);
    return RTDET_OK;
}

rt_gpu_call rt_gpu_enter(const rt_check *check, size_t workspace_size)
{
    rtdet_queue own_queue;
    rt_gpu_call call = {.status = read_queue(check->queue, workspace_size, &own_queue)};
    call.workspace = own_queue.workspace;
    if (!call.status)
        call.status = rt_scope_enter(&call.scope, check->device.id, own_queue.stream);
    return call;
}

void rt_gpu_load(rt_gpu_call *call, const char *module)
{
    const rt_bundle *bundle = NULL;
    if (!call->status)
        call->status = rt_own_bundle(&bundle);
    rt_module *found = call->status ? NULL : rt_bundle_find(bundle, module);
    if (!call->status && !found)
        call->status = rt_fail(RTDET_ERROR_NO_IMAGE, "this build has no module %s", module);
    if (!call->status)
        call->status = rt_module_load(found, &call->scope, &call->loaded);
}

rt_gpu_call rt_gpu_begin(const rt_check *check, size_t workspace_size, const char *module)
{
    rt_gpu_call call = rt_gpu_enter(check, workspace_size);
    rt_gpu_load(&call, module);
    return call;
}

static char *put(char *end, const char *text)
{
    const size_t length = strlen(text);
    memcpy(end, text, length + 1);
    return end + length;
}

/* As RT_KERNEL spells it. By hand, because snprintf would be much of a call's cost. */
static void spell_symbol(char *symbol, const rt_loaded *loaded, const char *kernel)
{
    const int tier = loaded->tier.sm;
    const char digits[] = {(char)('0' + tier / 100), (char)('0' + tier / 10 % 10),
                           (char)('0' + tier % 10), '\0'};
    char *end = put(put(put(symbol, loaded->module->record.name), "_"), kernel);
    put(put(end, "_t"), digits + (tier < 100));
}

void rt_gpu_launch_shared(rt_gpu_call *call, const char *kernel, int64_t blocks_x, int64_t blocks_y,
                          int threads, size_t shared_bytes, const void *params)
{
    if (!call->status && blocks_x > INT32_MAX)
        call->status = rt_fail(RTDET_ERROR_ARGUMENT,
                               "the job needs %" PRId64 " blocks, but a launch holds 2^31 - 1; "
                               "split it",
                               blocks_x);
    if (call->status || blocks_x == 0 || blocks_y == 0)
        return;
    char symbol[2 * RT_NAME_SIZE + 8];
    spell_symbol(symbol, call->loaded, kernel);
    const rtdet_launch shape = {
        .grid = {(unsigned)blocks_x,
                 (unsigned)(blocks_y < RT_MAX_GRID_Y ? blocks_y : RT_MAX_GRID_Y), 1},
        .block = {(unsigned)threads, 1, 1},
        .shared_bytes = (uint32_t)shared_bytes};
    void *arguments[] = {(void *)params};
    call->status = rt_launch(&call->scope, &call->loaded, symbol, &shape, arguments);
}

rtdet_status rt_gpu_end(rt_gpu_call *call)
{
    rt_scope_leave(&call->scope);
    return call->status;
}
