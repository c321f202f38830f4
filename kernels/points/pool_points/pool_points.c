/* Pooling of points: its checks, and the order of its steps. */
#include <stdlib.h>

#include "kernels/points/pool_points/pooling_params.h"
#include "kernels/points/quads.h"
#include "kernels/points/sorting_call.h"

RT_USE_SORT_STEPS(pool_points);
RT_USE_STEP(pool_points, add_to_planes);
RT_USE_STEP(pool_points, clear_rows);
RT_USE_STEP(pool_points, gather);
RT_USE_STEP(pool_points, gather_planes);
RT_USE_STEP(pool_points, gather_quads);
RT_USE_STEP(pool_points, key_links);
RT_USE_STEP(pool_points, list_terms);
RT_USE_STEP(pool_points, pool_chunks);
RT_USE_STEP(pool_points, pool_rows);
RT_USE_STEP(pool_points, pull_weights);
RT_USE_STEP(pool_points, push);

/* Blocks that fill a large GPU; and links that one block goes through faster than a sort would. */
enum { MANY_BLOCKS = 512, FEW_LINKS = 8192 };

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

static void share_out_channels(pooling_params *p)
{
    const rt_view *written = p->to.values.data ? &p->to.values : &p->from.values;
    p->threads_of_row = (int)rt_ceil_div(p->call.c, POOLED_CHANNELS);
    p->has_adjacent_channels = llabs(written->stride[2]) <= llabs(written->stride[1]);
}

static int real_type(const rt_steps *steps)
{
    return steps->is_double ? RT_F64 : RT_F32;
}

static bool has_adjacent_rows(const link_end *end, int type)
{
    return end->values.type == type && end->values.stride[1] == 1;
}

static rt_i64 blocks_for_planes(const pooling_params *p)
{
    return p->call.b * rt_ceil_div(p->call.c, p->planes) * rt_ceil_div(p->to.rows, p->block_rows);
}

/* Returns whether that way suits. */
static bool gather_by_planes(rt_steps *steps, pooling_params *p)
{
    const int type = real_type(steps), room = PLANE_BYTES / (int)rt_type_size(type);
    if (p->to.indices.data || p->is_maximum || p->is_mean || p->forward_tallies.data ||
        !has_adjacent_rows(&p->from, type) || !has_adjacent_rows(&p->to, type) ||
        p->from.rows == 0 || p->from.rows > rt_min(room, p->call.e) || p->to.share > MOST_PLANES)
        return false;
    p->planes = rt_min(room / p->from.rows, MOST_PLANES);
    /* Staging is then a small part of a block's work. */
    p->block_rows = rt_max(4 * p->from.rows / p->to.share, RT_BLOCK_THREADS);
    rt_run_step(steps, gather_planes_step, blocks_for_planes(p), &p->call.items);
    return true;
}

static void gather(rt_steps *steps, pooling_params *p)
{
    const rt_i64 threads = (rt_i64)p->call.b * p->threads_of_row;
    if (!p->call.weights.is_given &&
        has_whole_quads(&p->from.values, real_type(steps), 3, p->call.c) &&
        has_whole_quads(&p->to.values, real_type(steps), 3, p->call.c))
        rt_run_step(steps, gather_quads_step, threads * rt_ceil_div(p->call.e, GATHERED_ROWS),
                    &p->call.items);
    else
        rt_run_step(steps, gather_step, threads * p->call.e, &p->call.items);
}

/* In whatever order the threads arrive. */
static void add_up(rt_steps *steps, pooling_params *p)
{
    const int room = PLANE_BYTES / (int)sizeof(float);
    const rt_i64 channels = (rt_i64)p->call.b * p->call.c;
    if (channels == 0 || p->to.rows == 0)
        return;
    if (!p->from.indices.data && has_adjacent_rows(&p->from, RT_F32) &&
        p->to.values.stride[1] == 1 &&
        (p->call.e <= FEW_LINKS || (channels >= MANY_BLOCKS / 2 && p->to.rows <= 2 * room))) {
        p->block_rows = rt_min(p->to.rows, room);
        p->planes = rt_min(room / p->block_rows, MOST_PLANES);
        while (p->planes > 1 && blocks_for_planes(p) < MANY_BLOCKS)
            p->planes--;
        rt_run_step(steps, add_to_planes_step, blocks_for_planes(p), &p->call.items);
        return;
    }
    share_out_channels(p);
    const rt_i64 threads = (rt_i64)p->call.b * p->threads_of_row;
    rt_run_step(steps, clear_rows_step, threads * p->to.rows, &p->call.items);
    rt_run_step(steps, push_step, threads * p->call.e, &p->call.items);
}

static void pool(rt_steps *steps, pooling_params *p, layout at, bool is_grouped)
{
    const int links = p->call.b * p->call.e, rows = p->call.b * p->to.rows;
    if (rows == 0 || p->call.c == 0 || gather_by_planes(steps, p))
        return;
    share_out_channels(p);
    p->sorting = rt_start_sort(steps, at.sort);
    p->runs = rt_in_workspace(steps, at.runs);
    p->terms = rt_in_workspace(steps, at.terms);
    p->partials = rt_in_workspace(steps, at.partials);
    rt_i64 *params = &p->call.items;
    const bool has_keys = p->to.indices.data != NULL;
    if (!has_keys && p->to.share == 1 && !p->tallies.data && !p->forward_tallies.data) {
        gather(steps, p);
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

static bool may_add_up(const rt_check *check, const pool_points_call *call)
{
    return !rt_on_host(check) && !call->deterministic && call->sources.is_given &&
           call->reduction == RTDET_POINTS_SUM && call->grad_output.view.type == RT_F32 &&
           call->grad_features.view.type == RT_F32 && call->weights.view.type != RT_F64;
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
    if (call->grad_features.is_given && may_add_up(check, call))
        add_up(&steps, &p);
    else if (call->grad_features.is_given)
        pool(&steps, &p, at, false);
    if (call->grad_weights.is_given)
        rt_run_step(&steps, pull_weights_step,
                    rt_ceil_div((rt_i64)call->b * call->e, RT_WARP / LANES_OF_LINK), &p.call.items);
    return rt_end_steps(&steps);
}
