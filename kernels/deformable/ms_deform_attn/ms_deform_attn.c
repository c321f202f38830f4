/* Deformable attention: check, choose, launch. */
#include "rtdet/ms_deform_attn.h"

#include <stdlib.h>

#include "kernels/deformable/ms_deform_attn/attention_params.h"
#include "kernels/parts/cell_lists_call.h"

#define MAX_CHANNELS (1 << 20)
/* Backward, images go in batches of up to this many points and rows, or one at a time. */
#define BATCH_ITEMS (1 << 24)

typedef struct attention_tensors {
    const rtdet_tensor *value, *shapes, *starts, *locations, *weights;
    const rtdet_tensor *output; /* or its gradient */
    const rtdet_tensor *grad_value, *grad_locations, *grad_weights;
} attention_tensors;

static point_view expect_points(rt_check *check, const rtdet_tensor *tensor, const char *name,
                                const int *shape, bool has_pairs, bool is_output)
{
    const rt_rule rule = {name,
                          RT_FLOATS,
                          has_pairs ? 6 : 5,
                          has_pairs ? "[n, q, m, l, p, 2]" : "[n, q, m, l, p]",
                          {shape[0], shape[1], shape[2], shape[3], shape[4], 2},
                          is_output};
    const rt_operand points = rt_expect_tensor(check, tensor, &rule);
    return (point_view){points.view, points.last_stride};
}

static void expect_tensors(rt_check *check, rt_direction way, const attention_tensors *given,
                           attention_params *p)
{
    rt_rule rule = {"value",
                    RT_FLOATS,
                    4,
                    "[n, s, m, d]",
                    {RT_ANY_SIZE, RT_ANY_SIZE, RT_ANY_SIZE, RT_UP_TO(MAX_CHANNELS)},
                    false};
    const rt_operand value = rt_expect_tensor(check, given->value, &rule);
    const int images = value.shape[0], heads = value.shape[2], channels = value.shape[3];
    const rt_operand shapes = rt_expect_tensor(check, given->shapes,
                                               &(rt_rule){"spatial_shapes",
                                                          RT_INTEGERS,
                                                          2,
                                                          "[l, 2]",
                                                          {RT_UP_TO(ATTENTION_MAX_LEVELS), 2},
                                                          false});
    const int levels = shapes.shape[0];
    const rt_operand starts =
        rt_expect_tensor(check, given->starts,
                         &(rt_rule){"level_start_index", RT_INTEGERS, 1, "[l]", {levels}, false});
    const rt_operand weights =
        rt_expect_tensor(check, given->weights,
                         &(rt_rule){"attention_weights",
                                    RT_FLOATS,
                                    5,
                                    "[n, q, m, l, p]",
                                    {images, RT_ANY_SIZE, heads, levels, RT_UP_TO(1 << 20)},
                                    false});
    const rt_operand output =
        rt_expect_tensor(check, given->output,
                         &(rt_rule){way == RT_FORWARD ? "output" : "grad_output",
                                    RT_ONLY(value.view.type),
                                    3,
                                    "[n, q, m d]",
                                    {images, weights.shape[1], (int64_t)heads * channels},
                                    way == RT_FORWARD});
    rt_expect(check, (int64_t)heads * channels <= -RT_ANY_SIZE,
              "value has %d heads of %d channels, but must have under 2^31 in all", heads,
              channels);
    const rt_i64 *stride = output.view.stride;
    *p =
        (attention_params){.value = value.view,
                           .shapes = shapes.view,
                           .starts = starts.view,
                           .weights = {weights.view, 0},
                           .output = {output.view.data,
                                      {stride[0], stride[1], stride[2] * channels, stride[2]},
                                      output.view.type},
                           .locations = expect_points(check, given->locations, "sampling_locations",
                                                      weights.shape, true, false),
                           .images = heads > 0 ? images : 0,
                           .rows = value.shape[1],
                           .queries = weights.shape[1],
                           .channels = channels,
                           .level_count = levels,
                           .heads = rt_make_radix(heads),
                           .level_points = rt_make_radix(weights.shape[4]),
                           .query_points = levels * weights.shape[4]};

    rule = (rt_rule){"grad_value", RT_ONLY(value.view.type), 4, rule.layout, {0}, true};
    if (given->grad_value)
        p->grad_value = rt_expect_like(check, given->grad_value, rule, &value).view;
    if (given->grad_locations)
        p->grad_locations = expect_points(check, given->grad_locations, "grad_locations",
                                          weights.shape, true, true);
    if (given->grad_weights)
        p->grad_weights =
            expect_points(check, given->grad_weights, "grad_weights", weights.shape, false, true);
}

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
              points <= -RT_ANY_SIZE && rows <= -RT_ANY_SIZE &&
                  (double)p->heads.value * p->queries <= -RT_ANY_SIZE,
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
    rt_finish_lists(call, &p->lists, p);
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
    static attention_cpu *const on_host[][4] = {RT_HOST_FUNCTIONS(attention_forward_cpu),
                                                RT_HOST_FUNCTIONS(attention_backward_cpu)};
    static const char *const modules[][4] = {
        RT_MODULE_NAMES("ms_deform_attn_forward"), RT_MODULE_NAMES("ms_deform_attn_backward"),
        RT_MODULE_NAMES("ms_deform_attn_backward_by_elements")};
    const int type = p->value.type;
    if (!rt_is_ready(check, layout->size))
        return check->status;
    if (rt_on_host(check))
        return rt_host_status(on_host[way][type](p));

    p->team_width = rt_max(rt_team_width(vectors_of_head(p), RT_WARP), ATTENTION_LEAST_TEAM);
    p->is_vectorized = lies_in_vectors(&p->value, p->channels) &&
                       lies_in_vectors(&p->output, p->channels) &&
                       lies_in_vectors(&p->grad_value, p->channels);
    const int family = way == RT_FORWARD ? 0 : p->is_vectorized ? 1 : 2;
    rt_gpu_call call = rt_gpu_begin(check, layout->size, modules[family][type]);
    if (way == RT_FORWARD)
        launch_teams(&call, p->is_vectorized ? "attend" : "attend_by_elements",
                     rt_ceil_div(vectors_of_head(p), p->team_width), p);
    else if (!call.status)
        run_backward(&call, p, layout);
    return rt_gpu_end(&call);
}

static rtdet_status attend(rt_check *check, rt_direction way, attention_tensors given,
                           const rtdet_ms_deform_attn_options *theirs)
{
    rtdet_ms_deform_attn_options options = {0};
    rt_expect_options(check, theirs, &options, sizeof options,
                      RT_END_OF(rtdet_ms_deform_attn_options, deterministic));
    attention_params p;
    expect_tensors(check, way, &given, &p);
    const attention_layout layout = given.grad_value
                                        ? lay_out(check, &p, options.deterministic != 0)
                                        : (attention_layout){.batch_size = p.images};
    return rt_blame(way == RT_FORWARD ? "ms_deform_attn" : "ms_deform_attn backward",
                    run(check, way, &p, &layout));
}

rtdet_status
rtdet_ms_deform_attn_forward(const rtdet_tensor *value, const rtdet_tensor *spatial_shapes,
                             const rtdet_tensor *level_start_index,
                             const rtdet_tensor *sampling_locations,
                             const rtdet_tensor *attention_weights, const rtdet_tensor *output,
                             const rtdet_ms_deform_attn_options *options, const rtdet_queue *queue)
{
    return attend(RT_CALL(queue), RT_FORWARD,
                  (attention_tensors){value, spatial_shapes, level_start_index, sampling_locations,
                                      attention_weights, .output = output},
                  options);
}

rtdet_status rtdet_ms_deform_attn_forward_workspace(
    const rtdet_tensor *value, const rtdet_tensor *spatial_shapes,
    const rtdet_tensor *level_start_index, const rtdet_tensor *sampling_locations,
    const rtdet_tensor *attention_weights, const rtdet_tensor *output,
    const rtdet_ms_deform_attn_options *options, size_t *bytes)
{
    return attend(RT_QUERY(bytes), RT_FORWARD,
                  (attention_tensors){value, spatial_shapes, level_start_index, sampling_locations,
                                      attention_weights, .output = output},
                  options);
}

rtdet_status rtdet_ms_deform_attn_backward(
    const rtdet_tensor *grad_output, const rtdet_tensor *value, const rtdet_tensor *spatial_shapes,
    const rtdet_tensor *level_start_index, const rtdet_tensor *sampling_locations,
    const rtdet_tensor *attention_weights, const rtdet_tensor *grad_value,
    const rtdet_tensor *grad_locations, const rtdet_tensor *grad_weights,
    const rtdet_ms_deform_attn_options *options, const rtdet_queue *queue)
{
    return attend(RT_CALL(queue), RT_BACKWARD,
                  (attention_tensors){value, spatial_shapes, level_start_index, sampling_locations,
                                      attention_weights, grad_output, grad_value, grad_locations,
                                      grad_weights},
                  options);
}

rtdet_status rtdet_ms_deform_attn_backward_workspace(
    const rtdet_tensor *grad_output, const rtdet_tensor *value, const rtdet_tensor *spatial_shapes,
    const rtdet_tensor *level_start_index, const rtdet_tensor *sampling_locations,
    const rtdet_tensor *attention_weights, const rtdet_tensor *grad_value,
    const rtdet_tensor *grad_locations, const rtdet_tensor *grad_weights,
    const rtdet_ms_deform_attn_options *options, size_t *bytes)
{
    return attend(RT_QUERY(bytes), RT_BACKWARD,
                  (attention_tensors){value, spatial_shapes, level_start_index, sampling_locations,
                                      attention_weights, grad_output, grad_value, grad_locations,
                                      grad_weights},
                  options);
}
