/* Deformable attention: choose and launch. */
#include "kernels/deformable/ms_deform_attn/attention_call.h"

#include <stdlib.h>

#include "kernels/parts/cell_lists_call.h"

RT_HOST_VERSIONS(attention_forward_cpu, attention_params);
RT_HOST_VERSIONS(attention_backward_cpu, attention_params);

/* Backward, images go in batches of up to this many points and rows, or one at a time. */
#define BATCH_ITEMS (1 << 24)

static bool lies_in_vectors(const rt_view *view, int channels)
{
    const rt_i64 size = (rt_i64)rt_type_size(view->type), *stride = view->stride;
    const uint64_t offsets = (uint64_t)((stride[0] | stride[1] | stride[2] | channels) * size);
    return !view->data || (stride[3] == 1 && ((uintptr_t)view->data | offsets) % 16 == 0 &&
                           llabs(stride[1]) * size <= INT32_MAX);
}

static void launch_teams(rt_gpu_call *call, const char *kernel, int64_t passes, attention_params *p)
{
    const int tiles = (int)rt_ceil_div(p->queries, ATTENTION_THREADS / p->team_width);
    p->query_tiles = rt_make_radix(tiles);
    rt_gpu_launch(call, kernel, (int64_t)p->images * p->heads.value * tiles, passes,
                  ATTENTION_THREADS, p);
}

/* Offsets in the workspace. */
typedef struct attention_layout {
    int batch_size;
    rt_i64 levels;
    rt_list_layout lists;
    size_t size;
} attention_layout;

static attention_layout lay_out(rt_check *check, const attention_params *p, bool is_deterministic)
{
    const double points = (double)p->heads.value * p->queries * p->query_points,
                 rows = (double)p->heads.value * p->rows;
    rt_expect(check,
              points <= RT_MAX_SIZE && rows <= RT_MAX_SIZE &&
                  (double)p->heads.value * p->queries <= RT_MAX_SIZE,
              "an image has %.0f points and %.0f rows over all heads, but grad_value needs under "
              "2^31 of each",
              points, rows);
    attention_layout layout = {
        .batch_size = rt_min(p->images, rt_max((int)(BATCH_ITEMS / (points + rows + 1)), 1))};
    if (check->status)
        return layout;
    const rt_i64 batch_points = layout.batch_size * (rt_i64)points;
    layout.levels = rt_reserve(&layout.size, p->level_count * (rt_i64)sizeof(attention_level));
    layout.lists = rt_reserve_lists(&layout.size, layout.batch_size * (rt_i64)rows + 1,
                                    batch_points, p->value.type, is_deterministic);
    return layout;
}

static rt_i64 vectors_of_head(const attention_params *p)
{
    return rt_ceil_div(p->channels * (rt_i64)rt_type_size(p->value.type), 16);
}

static void count_points(rt_gpu_call *call, attention_params *p, const attention_layout *layout)
{
    /* Several, since a block first has to check the levels. */
    enum { POINTS_PER_THREAD = 4 };
    const int planes = p->images * p->heads.value;
    p->levels = (attention_level *)(call->workspace + layout->levels);
    p->lists = rt_start_lists(call, layout->lists, planes * p->rows + 1,
                              planes * p->queries * p->query_points);
    p->point_radix = rt_make_radix(p->query_points);
    p->query_radix = rt_make_radix(p->queries);
    p->query_stride = rt_make_radix(p->queries ? p->heads.value * p->query_points : 0);
    rt_gpu_launch(call, "count_points",
                  rt_ceil_div(p->lists.points, POINTS_PER_THREAD * RT_LIST_THREADS), 1,
                  RT_LIST_THREADS, p);
    rt_place_lists(call, &p->lists);
}

static void gather_values(rt_gpu_call *call, attention_params *p)
{
    /* Where a pixel has few points, few lanes are enough for it. Of a pyramid's rows, the last 1/32
     * hold the coarsest level. */
    enum { CROWD = 4, EARLY_SHARE = 32 };
    const int planes = p->images * p->heads.value;
    rt_finish_lists(call, &p->lists, (rt_i64)p->queries * p->query_points, p);
    const bool is_crowded = p->queries * p->query_points / CROWD >= p->rows;
    p->run_lanes = rt_max(p->team_width, is_crowded ? RT_WARP : ATTENTION_RUN_LANES);
    const int tiles = (int)rt_ceil_div(p->rows, ATTENTION_RUN * RT_LIST_THREADS / p->run_lanes);
    p->early_tiles = rt_make_radix((int)rt_ceil_div(tiles, EARLY_SHARE));
    p->late_tiles = rt_make_radix(tiles - p->early_tiles.value);
    rt_gpu_launch(call, "gather", (int64_t)planes * tiles, 1, RT_LIST_THREADS, p);
}

static void run_backward(rt_gpu_call *call, const attention_params *whole,
                         const attention_layout *layout)
{
    for (int first = 0; first < whole->images; first += layout->batch_size) {
        attention_params p = *whole;
        rt_view *views[] = {
            &p.value,        &p.grad_value,          &p.output,           &p.locations.view,
            &p.weights.view, &p.grad_locations.view, &p.grad_weights.view};
        for (size_t i = 0; i < RT_COUNT(views); i++)
            rt_skip_items(views[i], first);
        p.images = rt_min(whole->images - first, layout->batch_size);
        if (p.grad_value.data)
            count_points(call, &p, layout);
        launch_teams(call, "differentiate", 1, &p);
        if (p.grad_value.data)
            gather_values(call, &p);
    }
}

static rtdet_status run(rt_check *check, rt_direction way, attention_params *p,
                        const attention_layout *layout)
{
    static const char *const modules[][4] = {
        RT_MODULE_NAMES("ms_deform_attn_forward"),
        RT_MODULE_NAMES("ms_deform_attn_backward"),
        RT_MODULE_NAMES("ms_deform_attn_backward_by_elements"),
        RT_MODULE_NAMES("deform_aggregate_forward"),
        RT_MODULE_NAMES("deform_aggregate_backward"),
        RT_MODULE_NAMES("deform_aggregate_backward_by_elements")};
    const int type = p->value.type;
    if (!rt_is_ready(check, layout->size))
        return check->status;
    if (rt_on_host(check))
        return rt_host_status(way == RT_FORWARD ? attention_forward_cpu[type](check, p)
                                                : attention_backward_cpu[type](check, p));

    p->team_width = rt_max(rt_team_width(vectors_of_head(p), RT_WARP), ATTENTION_LEAST_TEAM);
    p->is_vectorized = lies_in_vectors(&p->value, p->channels) &&
                       lies_in_vectors(&p->output, p->channels) &&
                       lies_in_vectors(&p->grad_value, p->channels);
    const int family = (way == RT_FORWARD ? 0 : p->is_vectorized ? 1 : 2) + 3 * p->grid.is_used;
    rt_gpu_call call = rt_gpu_begin(check, layout->size, modules[family][type]);
    if (way == RT_FORWARD)
        launch_teams(&call, p->is_vectorized ? "attend" : "attend_by_elements",
                     rt_ceil_div(vectors_of_head(p), p->team_width), p);
    else if (!call.status)
        run_backward(&call, p, layout);
    return rt_gpu_end(&call);
}

rtdet_status attention_forward(rt_check *check, attention_params p)
{
    return run(check, RT_FORWARD, &p, &(attention_layout){0});
}

rtdet_status attention_backward(rt_check *check, attention_params p, bool has_lists,
                                bool is_deterministic)
{
    const attention_layout layout = has_lists ? lay_out(check, &p, is_deterministic)
                                              : (attention_layout){.batch_size = p.images};
    return run(check, RT_BACKWARD, &p, &layout);
}
