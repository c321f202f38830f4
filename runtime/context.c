#include "runtime/context.h"

#include <stdlib.h>

#include "runtime/settings.h"
#include "runtime/tensor_cores.h"

enum { MAX_GPUS = 256, PER_THREAD_STREAM = 2 };

static rt_mutex lock = RT_MUTEX_INIT;
static rt_context *contexts;
/* Retained at first need and never released: work may be in flight until the process ends. */
static rt_cu_context primaries[MAX_GPUS];

static void forget(rt_cu_context handle)
{
    for (rt_context *context = contexts; context; context = context->next)
        context->is_forgotten |= context->handle == handle;
}

void rt_context_forget(rt_cu_context handle)
{
    rt_lock(&lock);
    forget(handle);
    rt_unlock(&lock);
}

static rtdet_status describe_current_gpu(rt_gpu *gpu)
{
    int handle;
    rtdet_status status = rt_cu_check(rt_cu.context_device(&handle), "asking about the context");
    for (int ordinal = 0; !status; ordinal++) {
        status = rt_gpu_describe(ordinal, gpu);
        if (!status && gpu->handle == handle)
            break;
    }
    return status;
}

static rtdet_status add_context(rt_cu_context handle, unsigned long long id, rt_context **added)
{
    rt_context record = {.handle = handle, .id = id, .next = contexts};
    rtdet_status status = describe_current_gpu(&record.gpu);
    record.splits_float32 = rt_has_quick_tf32(&record.gpu);
    record.feigns_tensor_cores = rt_feigns_tensor_cores(&record.gpu);
    if (!status)
        status = rt_read_float32_products(&record.splits_float32);
    if (status)
        return status;
    *added = malloc(sizeof record);
    if (!*added)
        return rt_out_of_memory();
    **added = record;
    contexts = *added;
    return RTDET_OK;
}

/* `handle` is the current context. */
static rtdet_status identify(rt_cu_context handle, const rt_context **found)
{
    unsigned long long id = 0;
    rtdet_status status = RTDET_OK;
    if (rt_cu.context_id)
        status = rt_cu_check(rt_cu.context_id(handle, &id), "asking about the context");
    if (status)
        return status;
    rt_lock(&lock);
    rt_context *context = contexts;
    while (context && (context->handle != handle || context->id != id || context->is_forgotten))
        context = context->next;
    if (!context)
        status = add_context(handle, id, &context);
    rt_unlock(&lock);
    *found = context;
    return status;
}

static rtdet_status find_primary(int device_id, rt_cu_context *primary)
{
    int count, device, active = 0;
    unsigned flags;
    const rtdet_status status = rt_gpu_count(&count);
    if (status)
        return status;
    if (device_id < 0 || device_id >= count || device_id >= MAX_GPUS)
        return rt_fail(RTDET_ERROR_ARGUMENT, "there is no GPU %d: the driver sees %d", device_id,
                       count);
    rt_cu_result result = rt_cu.device_get(&device, device_id);
    rt_lock(&lock);
    if (!result)
        result = rt_cu.primary_state(device, &flags, &active);
    /* A device reset leaves the primary context inactive, and its modules gone. */
    if (!result && (!active || !primaries[device_id])) {
        result = rt_cu.primary_retain(&primaries[device_id], device);
        if (!active)
            forget(primaries[device_id]);
    }
    *primary = primaries[device_id];
    rt_unlock(&lock);
    return rt_cu_check(result, "starting the GPU's primary context");
}

static rtdet_status enter(rt_scope *scope, rt_cu_context wanted, rt_cu_context current)
{
    if (wanted != current) {
        const rtdet_status pushed = rt_cu_check(rt_cu.context_push(wanted), "entering the context");
        if (pushed)
            return pushed;
        scope->pushed = true;
    }
    const rtdet_status status = identify(wanted, &scope->context);
    if (status)
        rt_scope_leave(scope);
    return status;
}

static bool is_on_gpu(const rt_scope *scope, int device_id)
{
    return device_id == RT_ANY_GPU || scope->context->gpu.ordinal == device_id;
}

static rtdet_status enter_context_of_stream(rt_scope *scope, int device_id, rt_cu_context current)
{
    rt_cu_context wanted;
    const rt_cu_result result = rt_cu.stream_context(scope->stream, &wanted);
    if (result)
        return rt_cu_check(result, "finding the stream's context");
    const rtdet_status status = enter(scope, wanted, current);
    if (status || is_on_gpu(scope, device_id))
        return status;
    rt_scope_leave(scope);
    return rt_fail(RTDET_ERROR_ARGUMENT, "the stream is on GPU %d, but the tensors are on GPU %d",
                   scope->context->gpu.ordinal, device_id);
}

rtdet_status rt_scope_enter(rt_scope *scope, int device_id, void *stream)
{
    *scope = (rt_scope){.stream = stream};
    rt_cu_context current = NULL, primary = NULL;
    rtdet_status status = rt_driver_open();
    if (!status)
        status = rt_cu_check(rt_cu.context_current(&current), "finding the current context");
    if (status)
        return status;
    if ((uintptr_t)stream > PER_THREAD_STREAM && rt_cu.stream_context)
        return enter_context_of_stream(scope, device_id, current);
    if (current && identify(current, &scope->context) == RTDET_OK && is_on_gpu(scope, device_id))
        return RTDET_OK;
    status = find_primary(device_id == RT_ANY_GPU ? 0 : device_id, &primary);
    return status ? status : enter(scope, primary, current);
}

void rt_scope_leave(rt_scope *scope)
{
    rt_cu_context popped;
    if (scope->pushed)
        rt_cu.context_pop(&popped);
    scope->pushed = false;
}

bool rt_scope_reenter(rt_scope *scope, const rt_context *context)
{
    *scope = (rt_scope){0};
    rt_cu_context current;
    unsigned flags;
    int active = 0;
    if (rt_cu.context_current(&current) ||
        rt_cu.primary_state(context->gpu.handle, &flags, &active))
        return false;
    rt_lock(&lock);
    const bool is_primary = active && context->gpu.ordinal < MAX_GPUS &&
                            primaries[context->gpu.ordinal] == context->handle;
    rt_unlock(&lock);
    if ((current != context->handle && !is_primary) || enter(scope, context->handle, current))
        return false;
    if (scope->context != context)
        rt_scope_leave(scope);
    return scope->context == context;
}

rtdet_status rt_scope_renew(rt_scope *scope)
{
    rt_context_forget(scope->context->handle);
    return identify(scope->context->handle, &scope->context);
}
