#include "kernels/regions/sampling_call.h"

static rt_direction way_of(const sampling_call *call)
{
    return call->output->is_given ? RT_FORWARD : RT_BACKWARD;
}

static bool reads_input(const sampling_call *call)
{
    return way_of(call) == RT_FORWARD || call->wants_shift_gradient;
}

typedef struct gpu_plan {
    rt_packing input;
    bool goes_by_bins, packs_input, is_exact, adds_in_place;
    rt_i64 sums, packed_input; /* offsets in the workspace */
    size_t workspace_size;
} gpu_plan;

static gpu_plan plan_for_gpu(sampling_call *call)
{
    sampling_params *p = &call->params;
    const int type = p->input.view.type, ratio = p->sampling_ratio > 0 ? p->sampling_ratio : 2;
    const double visits = 4.0 * ratio * ratio * (double)p->pooled.places / p->channel_step;
    gpu_plan plan = {.input = rt_plan_packing(p->input)};
    if (call->grad_input->elements > 0) {
        plan.is_exact = call->is_deterministic || type == RT_F64;
        plan.adds_in_place =
            !plan.is_exact && type == RT_F32 && !rt_is_worth_packing(&p->grad_input, 4 * visits);
        const rt_i64 sum_size = plan.is_exact ? rt_exact_sum_size(type) : (rt_i64)sizeof(float);
        if (!plan.adds_in_place) {
            rt_reserve(&plan.workspace_size,
                       call->grad_input->shape[0] * (rt_i64)sizeof *p->largest);
            plan.sums = rt_reserve(&plan.workspace_size, call->grad_input->elements * sum_size);
        }
        p->bytes_to_clear = (rt_i64)plan.workspace_size;
        /* A bin's weights for one pixel come to less than 4, even where they extrapolate. */
        p->term_bits = rt_term_bits(4 * p->pooled.places);
    }
    plan.goes_by_bins = way_of(call) == RT_FORWARD && p->has_one_sample &&
                        p->input.view.stride[1] != 1 &&
                        4 * (rt_i64)p->pooled.segment < 3 * (rt_i64)p->pooled.channels;
    plan.packs_input = !plan.goes_by_bins && reads_input(call) && call->input->elements > 0 &&
                       rt_is_worth_packing(&plan.input, visits);
    if (plan.packs_input)
        plan.packed_input = rt_reserve(&plan.workspace_size, rt_packed_bytes(&plan.input, type));
    return plan;
}

static void scatter(rt_gpu_call *gpu, const gpu_plan *plan, sampling_params *p)
{
    if (plan->adds_in_place) {
        rt_unpack(gpu, &p->grad_input);
        p->sums = p->grad_input.tensor.view;
        rt_launch_tiles(gpu, "scatter", &p->pooled, p);
        return;
    }
    p->largest = (int *)gpu->workspace;
    p->grad_input.packed = gpu->workspace + plan->sums;
    p->sums = rt_packed_view(&p->grad_input);
    rt_gpu_launch(gpu, "clear", rt_ceil_div(p->bytes_to_clear, 16 * SAMPLING_THREADS), 1,
                  SAMPLING_THREADS, p);
    if (plan->is_exact) {
        rt_launch_tiles(gpu, "find_largest", &p->pooled, p);
        rt_launch_tiles(gpu, "scatter_exactly", &p->pooled, p);
        rt_launch_tiles(gpu, "unpack_exactly", &p->grad_input, p);
    } else {
        rt_launch_tiles(gpu, "scatter", &p->pooled, p);
        rt_unpack(gpu, &p->grad_input);
    }
}

/* A thread places its sample once, so it takes many channels while that leaves enough threads. */
static void pool_by_bins(rt_gpu_call *gpu, const sampling_params *p)
{
    enum { BLOCKS_PER_MULTIPROCESSOR = 6 };
    const rt_i64 blocks = rt_ceil_div(p->pooled.places, SAMPLING_THREADS);
    const rt_i64 rounds = rt_ceil_div(p->pooled.segment, SAMPLING_BIN_CHANNELS);
    const rt_i64 rounds_per_block =
        blocks * rounds / (BLOCKS_PER_MULTIPROCESSOR * rt_gpu_multiprocessors(gpu)) + 1;
    rt_gpu_launch(gpu, "pool_by_bins", blocks, rt_ceil_div(rounds, rounds_per_block),
                  SAMPLING_THREADS, p);
}

static void read_input(rt_gpu_call *gpu, gpu_plan *plan, rt_direction way, sampling_params *p)
{
    if (plan->packs_input) {
        plan->input.packed = gpu->workspace + plan->packed_input;
        rt_pack(gpu, &plan->input);
        p->input.view = rt_packed_view(&plan->input);
    }
    if (plan->goes_by_bins)
        pool_by_bins(gpu, p);
    else if (way == RT_FORWARD)
        rt_launch_tiles(gpu, "pool", &p->pooled, p);
    else
        rt_gpu_launch(gpu, "differentiate",
                      rt_ceil_div(shift_cell_count(p), SAMPLING_THREADS / RT_WARP), 1,
                      SAMPLING_THREADS, p);
}

static rtdet_status run_on_gpu(const rt_check *check, const sampling_operator *which,
                               gpu_plan *plan, sampling_call *call)
{
    const int type = call->params.input.view.type;
    rtdet_status status = RTDET_OK;
    if (way_of(call) == RT_FORWARD || call->params.grad_shifts.data) {
        const char *const *modules =
            way_of(call) == RT_FORWARD ? which->modules[RT_FORWARD] : which->shift_modules;
        rt_gpu_call gpu = rt_gpu_begin(check, plan->workspace_size, modules[type]);
        if (!gpu.status)
            read_input(&gpu, plan, way_of(call), &call->params);
        status = rt_gpu_end(&gpu);
    }
    if (status || call->grad_input->elements == 0)
        return status;
    rt_gpu_call gpu = rt_gpu_begin(check, plan->workspace_size,
                                   which->modules[RT_BACKWARD + plan->is_exact][type]);
    if (!gpu.status)
        scatter(&gpu, plan, &call->params);
    return rt_gpu_end(&gpu);
}

rtdet_status sampling_run(rt_check *check, const sampling_operator *which, sampling_call *call)
{
    const rt_operand *map = reads_input(call) ? call->input : call->grad_input;
    const rt_operand *pooled = way_of(call) == RT_FORWARD ? call->output : call->grad_output;
    rt_expect(check, map->is_given, "%s is NULL", reads_input(call) ? "input" : "grad_input");
    if (check->status)
        return check->status;
    sampling_params *p = &call->params;
    const int type = map->view.type;
    p->is_backward = way_of(call) == RT_BACKWARD;
    p->sections = rt_max(p->sections, 1);
    p->channel_step = rt_max(p->channel_step, 1);
    p->input = rt_tensor_of(map);
    if (p->input.shape[2] == 0 || p->input.shape[3] == 0)
        p->input.shape[0] = 0;
    p->pooled = rt_plan_padded_packing(rt_tensor_of(pooled), 0, pooled->shape[1] / p->sections,
                                       RT_TILE_CHANNELS(type));
    p->grad_input = rt_plan_packing(rt_tensor_of(call->grad_input));

    gpu_plan plan = plan_for_gpu(call);
    if (!rt_is_ready(check, plan.workspace_size))
        return check->status;
    if (rt_on_host(check))
        return rt_host_status(which->on_host[type](check, p));
    return run_on_gpu(check, which, &plan, call);
}
