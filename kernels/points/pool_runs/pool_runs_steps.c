/* Sums over runs. A block takes some rows of the output, and shares their links evenly among teams
 * of threads, with four channels to a thread. Long runs are neighbours, near a camera, so a block's
 * rows lie far apart. */
#include "kernels/generated/pool_runs.h"

#define RT_STEP_BLOCKS RT_BY_REAL(3, 2)
#include "kernels/base/atomics.h"
#include "kernels/base/steps.h"
#include "kernels/points/quads.h"

enum {
    ROWS = 64 /* of a block, as the declaration counts them */,
    SLOTS = 256,
    CHUNK = 8 /* links */
};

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

/* Of up to `at_once` links. That and `is_whole` are constants. */
RT_FN void add_links(const pool_runs_call *p, int is_whole, int at_once, rt_range links, int index,
                     quad *sum)
{
    const quad zeros = {{0}};
    const rt_view *view = &p->weights.view;
    int rows[CHUNK], picks[CHUNK];
    rt_real weights[CHUNK];
    quad values[CHUNK];
    RT_UNROLL
    for (int t = 0; t < at_once; t++) {
        const int link = links.first + rt_min(t, links.count - 1);
        const rt_u64 row = index_of(&p->sources, link), pick = index_of(&p->picks, link);
        const int is_kept = (t < links.count) & (row < (rt_u64)p->n) &
                            (!p->weights.is_given | (pick < (rt_u64)p->w));
        rows[t] = is_kept ? (int)row : -1;
        picks[t] = (int)pick;
    }
    RT_UNROLL
    for (int t = 0; t < at_once; t++) {
        const rt_i64 at = picks[t] * view->stride[0];
        values[t] = rows[t] < 0 ? zeros : load_quad(p, is_whole, rows[t], index);
        weights[t] = rows[t] < 0 || !p->weights.is_given ? 1
                     : is_whole                          ? ((const rt_real *)view->data)[at]
                                                         : rt_load_real(view, at);
    }
    RT_UNROLL
    for (int i = 0; i < at_once * QUAD; i++)
        sum->at[i % QUAD] += weights[i / QUAD] * values[i / QUAD].at[i % QUAD];
}

/* The first chunk of `links`. */
RT_FN void add_chunk(const pool_runs_call *p, rt_range links, int index, quad *sum)
{
    if (has_whole_quads(&p->features.view, RT_TYPE, 2, p->c) &&
        (!p->weights.is_given || p->weights.view.type == RT_TYPE)) {
        add_links(p, 1, CHUNK, links, index, sum);
        return;
    }
    RT_NO_UNROLL
    for (int t = 0; t < CHUNK && t < links.count; t++) {
        const rt_range one = {links.first + t, 1};
        add_links(p, 0, 1, one, index, sum);
    }
}

RT_FN void store_quad(const pool_runs_call *p, rt_i64 row, int index, quad sum)
{
    if (has_whole_quads(&p->output.view, RT_TYPE, 2, p->c)) {
        *quad_at(&p->output.view, row * p->output.view.stride[0], index) = sum;
        return;
    }
    RT_UNROLL
    for (int i = 0; i < QUAD; i++)
        if (index * QUAD + i < p->c)
            rt_set(&p->output, row, index * QUAD + i, 0, 0, sum.at[i]);
}

typedef struct block_work {
    rt_range runs[ROWS];
    rt_i64 firsts[ROWS + 1]; /* of the runs, among the block's chunks */
    /* A thread's sums of a run that an earlier team began, and of one that a later team ends. */
    quad heads[SLOTS], tails[SLOTS];
    int tail_runs[SLOTS]; /* or -1 */
} block_work;

RT_FN void plan(const pool_runs_call *p, rt_i64 block, block_work *work)
{
    RT_SHARE (run, ROWS)
        work->runs[run] = links_of_row(p, block + run * p->items);
    rt_block_wait();
    RT_SHARE (run, ROWS + 1) {
        rt_i64 before = 0;
        for (int other = 0; other < run; other++)
            before += (rt_u32)(work->runs[other].count + CHUNK - 1) / CHUNK;
        work->firsts[run] = before;
    }
    RT_SHARE (slot, SLOTS)
        work->tail_runs[slot] = -1;
    rt_block_wait();
}

/* One loop over the chunks keeps the teams of a warp in step. */
RT_FN void pool_chunks(const pool_runs_call *p, rt_i64 block, block_work *work, rt_i64 first,
                       rt_i64 end, int slot, int index)
{
    const quad zeros = {{0}};
    quad sum = zeros;
    int run = 0;
    RT_NO_UNROLL
    for (rt_i64 chunk = first; chunk < end; chunk++) {
        while (chunk >= work->firsts[run + 1])
            run++;
        const int done = (int)(chunk - work->firsts[run]) * CHUNK;
        const rt_range left = {work->runs[run].first + done, work->runs[run].count - done};
        add_chunk(p, left, index, &sum);
        if (left.count > CHUNK && chunk + 1 < end)
            continue;
        if (work->firsts[run] < first) {
            work->heads[slot] = sum;
        } else if (left.count > CHUNK) {
            work->tails[slot] = sum;
            work->tail_runs[slot] = run;
        } else {
            store_quad(p, block + run * p->items, index, sum);
        }
        sum = zeros;
    }
}

RT_BLOCK_STEP(pool)
{
    RT_SHARED block_work work;
    plan(p, item, &work);
    const int quads = (p->c + QUAD - 1) / QUAD, teams = rt_max(SLOTS / rt_max(quads, 1), 1);
    const rt_i64 chunks = work.firsts[ROWS], share = rt_ceil_div(chunks, teams);
    RT_SHARE (slot, teams * quads) {
        const int team = slot / quads, index = slot - team * quads;
        const quad zeros = {{0}};
        for (int run = team; run < ROWS && item + run * p->items < p->size; run += teams)
            if (work.runs[run].count == 0)
                store_quad(p, item + run * p->items, index, zeros);
        const rt_i64 first = team * share;
        pool_chunks(p, item, &work, first, first + share < chunks ? first + share : chunks, slot,
                    index);
    }
    rt_block_wait();
    RT_SHARE (slot, SLOTS) {
        const int run = work.tail_runs[slot];
        if (run < 0)
            continue;
        quad sum = work.tails[slot];
        for (int next = slot + quads; next / quads * share < work.firsts[run + 1]; next += quads) {
            RT_UNROLL
            for (int i = 0; i < QUAD; i++)
                sum.at[i] += work.heads[next].at[i];
        }
        store_quad(p, item + run * p->items, slot % quads, sum);
    }
}
