/* Pooling of points: its checks, and the order of its steps. */
#include <stdlib.h>

#include "kernels/points/pool_points/pooling_params.h"
#include "kernels/points/sorting_call.h"

RT_USE_SORT_STEPS(pool_points);
RT_USE_STEP(pool_points, gather);
RT_USE_STEP(pool_points, key_links);
RT_USE_STEP(pool_points, list_terms);
RT_USE_STEP(pool_points, pool_chunks);
RT_USE_STEP(pool_points, pool_rows);
RT_USE_STEP(pool_points, pull_weights);

/* Offsets in the workspace. */
typedef struct layout {
    rt_sort_layout sort;
    rt_i64 runs, terms, partials;
} layout;

static void expect_end(rt_check *check, const char *name, const rt_operand *indices, int links,
                       int rows)
{
    rt_expect(check, indices->is_given || rt_remainder(links, rows) == 0,
              "there are %d links, but without %s there must be equally many for each of %d rows",
              links, name, rows);
}

static void expect_links(rt_check *check, const pool_points_call *call)
{
    rt_expect(check, call->sources.is_given || call->targets.is_given,
              "sources and targets are both absent, but one must be given");
    expect_end(check, "sources", &call->sources, call->e, call->n);
    expect_end(check, "targets", &call->targets, call->e, call->size);
}

static link_end end_of(const pool_points_call *call, const rt_operand *indices,
                       const rt_operand *values, int rows)
{
    return (link_end){indices->view, values->view, rows, (int)rt_quotient(call->e, rows)};
}

/* `rows` is the most that links are sorted into, or -1 if they never are. */
static layout reserve(size_t *size, const pool_points_call *call, int rows)
{
    const int links = call->b * call->e;
    layout at = {rt_reserve_sort(size, rows < 0 ? 0 : links), 0, 0, 0};
    at.runs = rt_reserve(size, (rt_i64)sizeof(link_run) * call->b * rt_max(rows, 0));
    at.terms = rt_reserve(size, (rt_i64)TERM_BYTES * links);
    at.partials = rt_reserve(size, (rt_i64)PARTIAL_BYTES * (links / POOLED_CHUNK) * call->c);
    return at;
}

static rt_steps begin(rt_check *check, const pool_points_call *call, size_t size)
{
    const bool is_double = call->features.view.type == RT_F64 || call->weights.view.type == RT_F64;
    return RT_BEGIN_STEPS(pool_points, check, size, is_double);
}

static void pool(rt_steps *steps, pooling_params *p, layout at, bool is_grouped)
{
    const int links = p->call.b * p->call.e, rows = p->call.b * p->to.rows;
    if (rows == 0 || p->call.c == 0)
        return;
    const rt_view *written = p->to.values.data ? &p->to.values : &p->from.values;
    p->threads_of_row = (int)rt_ceil_div(p->call.c, POOLED_CHANNELS);
    p->has_adjacent_channels = llabs(written->stride[2]) <= llabs(written->stride[1]);
    p->sorting = rt_start_sort(steps, at.sort);
    p->runs = rt_in_workspace(steps, at.runs);
    p->terms = rt_in_workspace(steps, at.terms);
    p->partials = rt_in_workspace(steps, at.partials);
    rt_i64 *params = &p->call.items;
    const bool has_keys = p->to.indices.data != NULL;
    if (!has_keys && p->to.share == 1 && !p->tallies.data && !p->forward_tallies.data) {
        rt_run_step(steps, gather_step, (rt_i64)rows * p->threads_of_row, params);
        return;
    }
    if (has_keys)
        rt_run_step(steps, key_links_step, rt_max(links, rows), params);
    if (has_keys && !is_grouped)
        rt_sort(steps, sort_steps, &p->sorting, rows, params);
    rt_run_step(steps, list_terms_step, links, params);
    if (has_keys || p->to.share >= POOLED_CHUNK)
        rt_run_step(steps, pool_chunks_step, (rt_i64)(links / POOLED_CHUNK) * p->threads_of_row,
                    params);
    rt_run_step(steps, pool_rows_step, (rt_i64)rows * p->threads_of_row, params);
}

static pooling_params forwards(const pool_points_call *call)
{
    return (pooling_params){.call = *call,
                            .from = end_of(call, &call->sources, &call->features, call->n),
                            .to = end_of(call, &call->targets, &call->output, call->size),
                            .is_maximum = call->reduction == RTDET_POINTS_MAX,
                            .is_mean = call->reduction == RTDET_POINTS_MEAN,
                            .tallies = call->winners.view};
}

rtdet_status rt_pool_points_forward(rt_check *check, const pool_points_call *call)
{
    expect_links(check, call);
    rt_expect(check, !call->winners.is_given || call->reduction == RTDET_POINTS_MAX,
              "winners is given, but only a maximum has them");
    size_t size = 0;
    const layout at = reserve(&size, call, call->targets.is_given ? call->size : -1);
    if (!rt_is_ready(check, size))
        return check->status;
    rt_steps steps = begin(check, call, size);
    pooling_params p = forwards(call);
    pool(&steps, &p, at, call->grouped);
    return rt_end_steps(&steps);
}

rtdet_status rt_pool_points_backward(rt_check *check, const pool_points_call *call)
{
    expect_links(check, call);
    rt_expect(check, (rt_i64)call->b * call->n <= RT_MAX_SIZE,
              "the batch has %lld rows of features, but must have at most 2^31 - 2^16",
              (rt_i64)call->b * call->n);
    const bool needs_tallies = call->reduction != RTDET_POINTS_SUM;
    const rt_i64 row = call->c, cloud = row * call->size;
    size_t size = 0;
    const layout at = reserve(&size, call,
                              rt_max(call->sources.is_given ? call->n : -1,
                                     call->targets.is_given && needs_tallies ? call->size : -1));
    const rt_i64 tallies = rt_reserve(&size, needs_tallies * (rt_i64)sizeof(int) * call->b * cloud);
    if (!rt_is_ready(check, size))
        return check->status;
    rt_steps steps = begin(check, call, size);
    pooling_params forward = forwards(call);
    if (needs_tallies) {
        forward.tallies = (rt_view){rt_in_workspace(&steps, tallies), {cloud, row, 1}, RT_I32};
        pool(&steps, &forward, at, false);
    }
    pooling_params p = {.call = *call,
                        .from = end_of(call, &call->targets, &call->grad_output, call->size),
                        .to = end_of(call, &call->sources, &call->grad_features, call->n),
                        .forward_tallies = forward.tallies};
    if (call->grad_features.is_given)
        pool(&steps, &p, at, false);
    if (call->grad_weights.is_given)
        rt_run_step(&steps, pull_weights_step,
                    rt_ceil_div((rt_i64)call->b * call->e, RT_WARP / LANES_OF_LINK), &p.call.items);
    return rt_end_steps(&steps);
}
