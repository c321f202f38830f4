/* Sums over runs. A team of threads takes a row of the output, with four channels to a thread. All
 * the teams of a block share a long run. Such runs are neighbours, near a camera, so a block's rows
 * lie far apart. */
#include "kernels/generated/pool_runs.h"

#include "kernels/base/atomics.h"
#include "kernels/base/steps.h"
#include "kernels/points/quads.h"

enum { SLOTS = 256, LONG_RUN = 128, IN_FLIGHT = 8 };

RT_FN rt_atomic *run_of_row(const pool_runs_call *p, rt_i64 row)
{
    return (rt_atomic *)p->runs_of_rows + row;
}

RT_ITEM_STEP(clear)
{
    rt_poke(run_of_row(p, item), -1);
}

RT_ITEM_STEP(claim)
{
    const rt_i64 row = rt_get_integer(&p->targets, item, 0, 0);
    if (row < 0 || row >= p->size)
        return;
    rt_atomic *run = run_of_row(p, row);
    for (int seen = -1; seen < item && !rt_replace(run, seen, (int)item);)
        seen = rt_peek(run);
}

RT_FN rt_range links_of_row(const pool_runs_call *p, rt_i64 row)
{
    rt_range links = {0, 0};
    const int run = row < p->size ? rt_peek(run_of_row(p, row)) : -1;
    if (run < 0)
        return links;
    const int all = p->sources.is_given || p->picks.is_given ? p->e : p->n;
    const rt_i64 start = rt_get_integer(&p->starts, run, 0, 0),
                 length = rt_get_integer(&p->lengths, run, 0, 0);
    if (start >= 0 && start < all && length > 0) {
        links.first = (int)start;
        links.count = (int)(length < all - start ? length : all - start);
    }
    return links;
}

RT_FN rt_u64 index_of(const rt_operand *indices, int link)
{
    return (rt_u64)(indices->is_given ? rt_get_integer(indices, link, 0, 0) : link);
}

RT_FN quad load_quad(const pool_runs_call *p, int is_whole, int row, int index)
{
    if (is_whole)
        return *quad_at(&p->features.view, row * p->features.view.stride[0], index);
    quad loaded;
    RT_UNROLL
    for (int i = 0; i < QUAD; i++)
        loaded.at[i] = rt_get(&p->features, row, rt_min(index * QUAD + i, p->c - 1), 0, 0);
    return loaded;
}

/* `is_whole` and `at_once` are constants. The teams take that many links each, in turn. */
RT_FN quad sum_in_turns(const pool_runs_call *p, int is_whole, int at_once, rt_range links,
                        int team, int teams, int index)
{
    const quad zeros = {{0}};
    quad sum = zeros;
    RT_NO_UNROLL
    for (int done = team * at_once; done < links.count; done += teams * at_once) {
        int rows[IN_FLIGHT], picks[IN_FLIGHT];
        rt_real weights[IN_FLIGHT];
        quad values[IN_FLIGHT];
        RT_UNROLL
        for (int t = 0; t < at_once; t++) {
            const int link = links.first + rt_min(done + t, links.count - 1);
            const rt_u64 row = index_of(&p->sources, link), pick = index_of(&p->picks, link);
            const int is_kept = (done + t < links.count) & (row < (rt_u64)p->n) &
                                (!p->weights.is_given | (pick < (rt_u64)p->w));
            rows[t] = is_kept ? (int)row : -1;
            picks[t] = (int)pick;
        }
        RT_UNROLL
        for (int t = 0; t < at_once; t++)
            values[t] = rows[t] < 0 ? zeros : load_quad(p, is_whole, rows[t], index);
        RT_UNROLL
        for (int t = 0; t < at_once; t++) {
            const rt_view *view = &p->weights.view;
            const rt_i64 at = picks[t] * view->stride[0];
            weights[t] = rows[t] < 0 || !p->weights.is_given ? 1
                         : is_whole                          ? ((const rt_real *)view->data)[at]
                                                             : rt_load_real(view, at);
        }
        RT_UNROLL
        for (int i = 0; i < at_once * QUAD; i++)
            sum.at[i % QUAD] += weights[i / QUAD] * values[i / QUAD].at[i % QUAD];
    }
    return sum;
}

RT_FN quad sum_of(const pool_runs_call *p, rt_range links, int team, int teams, int index)
{
    if (has_whole_quads(&p->features.view, 2, p->c) &&
        (!p->weights.is_given || p->weights.view.type == RT_TYPE))
        return sum_in_turns(p, 1, RT_BY_REAL(IN_FLIGHT, IN_FLIGHT / 2), links, team, teams, index);
    return sum_in_turns(p, 0, 1, links, team, teams, index);
}

RT_FN void store_quad(const pool_runs_call *p, rt_i64 row, int index, quad sum)
{
    if (has_whole_quads(&p->output.view, 2, p->c)) {
        *quad_at(&p->output.view, row * p->output.view.stride[0], index) = sum;
        return;
    }
    RT_UNROLL
    for (int i = 0; i < QUAD; i++)
        if (index * QUAD + i < p->c)
            rt_set(&p->output, row, index * QUAD + i, 0, 0, sum.at[i]);
}

RT_FN void pool_long_run(const pool_runs_call *p, rt_i64 row, rt_range links, int width, int teams)
{
    RT_SHARED quad parts[SLOTS];
    RT_SHARE (slot, teams * width)
        parts[slot] = sum_of(p, links, slot / width, teams, slot % width);
    rt_block_wait();
    RT_SHARE (lane, width) {
        quad sum = {{0}};
        for (int team = 0; team < teams; team++) {
            RT_UNROLL
            for (int i = 0; i < QUAD; i++)
                sum.at[i] += parts[team * width + lane].at[i];
        }
        store_quad(p, row, lane, sum);
    }
    rt_block_wait();
}

RT_BLOCK_STEP(pool)
{
    RT_SHARED rt_range runs[SLOTS];
    const int quads = (p->c + QUAD - 1) / QUAD, teams = rt_max(SLOTS / rt_max(quads, 1), 1);
    RT_SHARE (team, teams)
        runs[team] = links_of_row(p, item + team * p->items);
    rt_block_wait();
    RT_SHARE (slot, teams * quads) {
        const int team = slot / quads, index = slot - team * quads;
        const rt_i64 row = item + team * p->items;
        if (row < p->size && (runs[team].count <= LONG_RUN || teams == 1))
            store_quad(p, row, index, sum_of(p, runs[team], 0, 1, index));
    }
    for (int team = 0; team < teams && teams > 1; team++)
        if (runs[team].count > LONG_RUN)
            pool_long_run(p, item + team * p->items, runs[team], quads, teams);
}
