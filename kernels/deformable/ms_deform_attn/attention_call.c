/* Deformable attention: choose and launch. */
#include "kernels/deformable/ms_deform_attn/attention_call.h"

#include <stdlib.h>

#include "kernels/parts/cell_lists_call.h"
#include "kernels/parts/float_sums_call.h"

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
    bool may_merge;
    size_t size;
} attention_layout;

static rt_tensor gradient_of_values(const attention_params *p)
{
    return (rt_tensor){p->grad_value, {p->images, p->rows, p->heads.value, p->channels}};
}

static bool has_points(const attention_params *p)
{
    return p->rows > 0 && p->queries > 0 && p->query_points > 0 && p->channels > 0;
}

static int merging_team_width(const attention_params *p)
{
    return rt_max(rt_team_width(p->channels / MERGING_CHANNELS, RT_WARP), ATTENTION_LEAST_TEAM);
}

/* Merging gains where neighbouring queries sample neighbouring pixels. A team has all channels. */
static bool suits_merging(const attention_params *p)
{
    const rt_tensor gradient = gradient_of_values(p);
    return (p->grid.is_used || p->queries == p->rows) && has_points(p) &&
           p->channels == MERGING_CHANNELS * merging_team_width(p) &&
           rt_can_have_float_sums(&gradient) &&
           p->grad_value.stride[1] <= INT32_MAX / (int)sizeof(float);
}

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
    layout.may_merge = !is_deterministic && suits_merging(p);
    const rt_tensor gradient = gradient_of_values(p);
    if (layout.may_merge && rt_float_sums_size(&gradient) > layout.size)
        layout.size = rt_float_sums_size(&gradient);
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

static void merge_gradients(rt_gpu_call *call, attention_params *p)
{
    enum { MOST_ROUND_POINTS = 16 };
    const rt_tensor gradient = gradient_of_values(p);
    const rt_float_sums sums = rt_clear_sums(call, &gradient);
    p->sums = sums.view;
    p->team_width = merging_team_width(p);
    p->round_points = rt_make_radix(rt_min(p->level_points.value, MOST_ROUND_POINTS));
    p->tile_queries =
        rt_min(MERGING_POINTS * MERGING_THREADS / p->round_points.value, MERGING_THREADS);
    p->query_tiles = rt_make_radix((int)rt_ceil_div(p->queries, p->tile_queries));
    rt_gpu_launch(call, "merge", (int64_t)p->images * p->heads.value * p->query_tiles.value, 1,
                  MERGING_THREADS, p);
    rt_store_sums(call, &sums);
}

static bool suits_windows(const attention_params *p)
{
    const int type = p->value.type;
    return p->grid.is_used && p->is_vectorized && has_points(p) && type != RT_F64 &&
           p->locations.view.type == type && p->weights.view.type == type &&
           p->locations.y_stride == 1 &&
           (p->query_points == 1 ||
            (p->locations.view.stride[4] == 2 && p->weights.view.stride[4] == 1));
}

static void aggregate_windows(rt_gpu_call *call, attention_params *p)
{
    const int vectors = (int)vectors_of_head(p), taken = vectors % 2 ? 1 : 2,
              lanes = WINDOW_VECTORS / taken;
    p->head_parts = rt_make_radix(vectors / taken);
    p->lane_groups =
        rt_make_radix((int)rt_ceil_div((rt_i64)p->heads.value * p->head_parts.value, lanes));
    p->query_tiles = rt_make_radix((int)rt_ceil_div(p->queries, WINDOW_THREADS / lanes));
    rt_gpu_launch(call, taken == 1 ? "aggregate" : "aggregate_by_pairs",
                  (int64_t)p->images * p->query_tiles.value * p->lane_groups.value, 1,
                  WINDOW_THREADS, p);
}

static void run_forward(rt_gpu_call *call, attention_params *p)
{
    if (suits_windows(p))
        aggregate_windows(call, p);
    else
        launch_teams(call, p->is_vectorized ? "attend" : "attend_by_elements",
                     rt_ceil_div(vectors_of_head(p), p->team_width), p);
}

typedef enum attention_path { FORWARD, LISTS, LISTS_BY_ELEMENTS, MERGED, PATHS } attention_path;

static attention_path path_of(const rt_gpu_call *call, rt_direction way, const attention_params *p,
                              const attention_layout *layout)
{
    /* Earlier GPUs cannot add four floats in one atomic instruction. */
    enum { FIRST_MERGING_GPU = 90 };
    if (way == RT_FORWARD)
        return FORWARD;
    if (!p->is_vectorized)
        return LISTS_BY_ELEMENTS;
    return layout->may_merge && call->scope.context->gpu.sm >= FIRST_MERGING_GPU ? MERGED : LISTS;
}

static void run_on_gpu(rt_gpu_call *call, rt_direction way, attention_params *p,
                       const attention_layout *layout)
{
    static const char *const modules[2][PATHS][4] = {
        {RT_MODULE_NAMES("ms_deform_attn_forward"), RT_MODULE_NAMES("ms_deform_attn_backward"),
         RT_MODULE_NAMES("ms_deform_attn_backward_by_elements"),
         RT_MODULE_NAMES("ms_deform_attn_merged")},
        {RT_MODULE_NAMES("deform_aggregate_forward"), RT_MODULE_NAMES("deform_aggregate_backward"),
         RT_MODULE_NAMES("deform_aggregate_backward_by_elements"),
         RT_MODULE_NAMES("deform_aggregate_merged")}};
    p->team_width = rt_max(rt_team_width(vectors_of_head(p), RT_WARP), ATTENTION_LEAST_TEAM);
    p->is_vectorized = lies_in_vectors(&p->value, p->channels) &&
                       lies_in_vectors(&p->output, p->channels) &&
                       lies_in_vectors(&p->grad_value, p->channels);
    const attention_path path = path_of(call, way, p, layout);
    rt_gpu_load(call, modules[p->grid.is_used][path][p->value.type]);
    if (call->status)
        return;
    if (path == FORWARD)
        run_forward(call, p);
    else if (path == MERGED)
        merge_gradients(call, p);
    else
        run_backward(call, p, layout);
}

static rtdet_status run(rt_check *check, rt_direction way, attention_params *p,
                        const attention_layout *layout)
{
    const int type = p->value.type;
    if (!rt_is_ready(check, layout->size))
        return check->status;
    if (rt_on_host(check))
        return rt_host_status(way == RT_FORWARD ? attention_forward_cpu[type](check, p)
                                                : attention_backward_cpu[type](check, p));
    rt_gpu_call call = rt_gpu_enter(check, layout->size);
    if (!call.status)
        run_on_gpu(&call, way, p, layout);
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
