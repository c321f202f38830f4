#include "ops/each_call.h"

#include <stdlib.h>

#include "ops/gpu_call.h"

static rt_items items_of(const rt_operand *tensor)
{
    rt_items items = {
        .rests = 1, .firsts = tensor->ndim ? tensor->shape[0] : 1, .ndim = tensor->ndim};
    for (int dim = 1; dim < tensor->ndim; dim++) {
        items.sizes[dim] = rt_make_radix(tensor->shape[dim]);
        items.rests *= tensor->shape[dim];
    }
    items.firsts = tensor->elements > 0 ? items.firsts : 0;
    return items;
}

/* A 16-bit tensor is summed in a dense float32 one, and rounded once. */
static rt_view dense_sums(const rt_operand *summed, void *memory)
{
    rt_view sums = {.data = memory, .type = RT_F32};
    rt_i64 stride = 1;
    for (int dim = summed->ndim - 1; dim >= 0; stride *= summed->shape[dim--])
        sums.stride[dim] = stride;
    return sums;
}

static void launch(rt_gpu_call *gpu, const char *kernel, const rt_items *items)
{
    const rt_i64 threads =
        items->rests * (items->is_in_order ? rt_min(items->firsts, 1) : items->firsts);
    rt_gpu_launch(gpu, kernel, rt_ceil_div(threads, RT_BLOCK_THREADS), 1, RT_BLOCK_THREADS, items);
}

static rt_i64 elements_in_fill_task(const rt_items *items)
{
    const int row = items->sizes[rt_max(items->ndim - 1, 0)].value;
    return rt_round_up(1 << 16, rt_max(row, 1));
}

/* A row at a time. On the host the only copy is that from float32 sums to 16 bits. */
RT_TASK(fill_rows, rt_filling)
{
    (void)scratch;
    const int last = rt_max(job->items.ndim - 1, 0), row = rt_max(job->items.sizes[last].value, 1);
    const rt_i64 share = elements_in_fill_task(&job->items),
                 all = job->items.firsts * job->items.rests;
    const size_t size = rt_type_size(job->to.type);
    const rt_i64 step = job->to.stride[last];
    for (rt_i64 start = index * share; start < (index + 1) * share && start < all; start += row) {
        int at[RT_MAX_DIMS];
        at[0] = (int)rt_split_rest(&job->items, start, at);
        char *to = (char *)job->to.data + rt_offset_at(&job->to, at) * (rt_i64)size;
        if (job->from.data) {
            const float *from = (const float *)job->from.data + start;
            for (int i = 0; i < row; i++)
                ((rt_u16 *)to)[i * step] =
                    job->to.type == RT_F16 ? rt_to_f16(from[i]) : rt_to_bf16(from[i]);
        } else if (step == 1) {
            memset(to, 0, size * (size_t)row);
        } else {
            for (int i = 0; i < row; i++)
                memset(to + i * step * (rt_i64)size, 0, size);
        }
    }
}

static int fill_on_host(const rt_check *check, const rt_filling *filling)
{
    const rt_items *items = &filling->items;
    return rt_host_for(check, fill_rows, filling,
                       rt_ceil_div(items->firsts * items->rests, elements_in_fill_task(items)), 0);
}

rtdet_status rt_run_each(rt_check *check, const rt_each_body *body, rt_items *call,
                         const rt_operand *over, rt_operand *summed, bool is_deterministic)
{
    const bool is_double = over->view.type == RT_F64;
    const bool is_narrow = summed && rt_type_size(summed->view.type) < sizeof(float);
    const size_t sums_size = is_narrow ? (size_t)summed->elements * sizeof(float) : 0;
    if (!rt_is_ready(check, sums_size) || (summed ? summed : over)->elements == 0)
        return check->status;
    *call = items_of(over);
    call->is_in_order = summed && (is_deterministic || is_double);

    const bool is_on_host = rt_on_host(check);
    rt_gpu_call gpu = {0};
    if (!is_on_host)
        gpu = rt_gpu_begin(check, sums_size, body->modules[is_double]);
    void *own_sums = is_on_host && is_narrow ? malloc(sums_size) : NULL;
    rt_filling clearing = {0}, storing = {0};
    if (summed) {
        const rt_view sums =
            is_narrow ? dense_sums(summed, is_on_host ? own_sums : gpu.workspace) : summed->view;
        clearing = (rt_filling){items_of(summed), .to = sums};
        storing = is_narrow ? (rt_filling){clearing.items, sums, summed->view} : storing;
        summed->view = sums;
    }
    if (!is_on_host) {
        launch(&gpu, "fill", &clearing.items);
        launch(&gpu, body->kernel, call);
        launch(&gpu, "fill", &storing.items);
        return rt_gpu_end(&gpu);
    }
    const rt_i64 runs = call->firsts > 0 ? rt_ceil_div(call->rests, RT_EACH_RUN) : 0;
    const int had_memory = (own_sums || !is_narrow) && fill_on_host(check, &clearing) &&
                           rt_host_for(check, *body->on_host[is_double], call, runs, 0) &&
                           fill_on_host(check, &storing);
    free(own_sums);
    return rt_host_status(had_memory);
}
