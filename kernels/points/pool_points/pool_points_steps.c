/* Pooling of points, with no atomic additions of floats. The links are put in the order of the rows
 * that they go to, and a thread then pools a few channels of one row. Where a whole chunk of links
 * goes to one row, another thread has pooled it before: so a crowded row holds no thread for long.
 */
#include "kernels/points/pool_points/pooling_ends.h"

#include "kernels/base/functions.h"
#include "kernels/points/pool_points/pooling_by_planes.h"
#include "kernels/points/pool_points/pooling_by_pushes.h"
#include "kernels/points/quads.h"
#include "kernels/points/sorting_steps.h"

enum { IN_FLIGHT = 4 }; /* links */

/* A link, in the order of pooling. */
typedef struct term {
    int row; /* that it comes from, or -1 */
    int link;
    rt_real weight;
} term;

typedef struct partial {
    rt_real value;
    int tally;
} partial;

/* An item is a link, and also a row. */
RT_ITEM_STEP(key_links)
{
    if (item < no_key(p)) {
        const link_run none = {0, 0, 0};
        p->runs[item] = none;
    }
    if (item < p->sorting.count) {
        rt_i64 batch = item;
        const int link = rt_split(&batch, p->call.e), row = row_at(&p->to, batch, link);
        const rt_keyed own = {row < 0 ? no_key(p) : (int)batch * p->to.rows + row, (int)item};
        p->sorting.items[item] = own;
    }
}

/* Of the link at a place in the order. */
RT_FN int key_at(const pooling_params *p, int place)
{
    return p->to.indices.data ? p->sorting.items[place].key : place / p->to.share;
}

RT_FN void mark_run(const pooling_params *p, int place)
{
    const int key = key_at(p, place);
    if (key == no_key(p))
        return;
    link_run *run = p->runs + key;
    if (place == 0 || key_at(p, place - 1) != key) {
        rt_poke((rt_atomic *)&run->first, place);
        rt_increase((rt_atomic *)&run->runs, 1);
    }
    if (place == p->sorting.count - 1 || key_at(p, place + 1) != key)
        rt_poke((rt_atomic *)&run->end, place + 1);
}

RT_ITEM_STEP(list_terms)
{
    rt_i64 batch = p->to.indices.data ? p->sorting.items[item].number : item;
    const int link = rt_split(&batch, p->call.e);
    const term own = {row_at(&p->from, batch, link), link, weight_of(p, batch, link)};
    ((term *)p->terms)[item] = own;
    if (p->to.indices.data)
        mark_run(p, (int)item);
}

/* The whole job, where each row has one link. */
RT_ITEM_STEP(gather)
{
    channels own;
    rt_i64 batch = take_channels(p, item, no_key(p), &own);
    const int link = rt_split(&batch, p->call.e), row = row_at(&p->from, batch, link);
    const rt_view *from = &p->from.values, *to = &p->to.values;
    rt_real values[POOLED_CHANNELS] = {0};
    if (row >= 0 && from->type == RT_TYPE) {
        RT_UNROLL
        for (int i = 0; i < POOLED_CHANNELS; i++)
            values[i] = ((const rt_real *)from->data)[rt_offset(from, batch, row, own.at[i], 0)];
    } else if (row >= 0) {
        RT_UNROLL
        for (int i = 0; i < POOLED_CHANNELS; i++)
            values[i] = rt_load_real(from, rt_offset(from, batch, row, own.at[i], 0));
    }
    const rt_real weight = row < 0 ? 0 : weight_of(p, batch, link);
    RT_UNROLL
    for (int i = 0; i < POOLED_CHANNELS; i++)
        if (i < own.count)
            rt_store_real(to, rt_offset(to, batch, link, own.at[i], 0), weight * values[i]);
}

/* The same for rows of whole quads, with no weights. A thread takes one quad of a few rows. */
RT_ITEM_STEP(gather_quads)
{
    const int index = rt_split(&item, p->threads_of_row);
    const int first = rt_split(&item, (p->call.e - 1) / GATHERED_ROWS + 1) * GATHERED_ROWS;
    const rt_view *from = &p->from.values, *to = &p->to.values;
    const quad zeros = {{0}};
    int rows[GATHERED_ROWS];
    quad moved[GATHERED_ROWS];
    RT_UNROLL
    for (int t = 0; t < GATHERED_ROWS; t++)
        rows[t] = row_at(&p->from, item, rt_min(first + t, p->call.e - 1));
    RT_UNROLL
    for (int t = 0; t < GATHERED_ROWS; t++)
        moved[t] =
            rows[t] < 0 ? zeros : *quad_at(from, rt_offset(from, item, rows[t], 0, 0), index);
    RT_UNROLL
    for (int t = 0; t < GATHERED_ROWS; t++)
        if (first + t < p->call.e)
            *quad_at(to, rt_offset(to, item, first + t, 0, 0), index) = moved[t];
}

RT_FN void start(const pooling_params *p, partial *pooled)
{
    const partial none = {0, p->is_maximum ? -1 : 0};
    RT_UNROLL
    for (int i = 0; i < POOLED_CHANNELS; i++)
        pooled[i] = none;
}

RT_FN void join(const pooling_params *p, partial *pooled, partial next)
{
    if (!p->is_maximum) {
        pooled->value += next.value;
        pooled->tally += next.tally;
    } else if (next.tally >= 0 && (pooled->tally < 0 || (pooled->value == pooled->value &&
                                                         !(next.value <= pooled->value)))) {
        *pooled = next;
    }
}

/* What a link gets of the gradient of a mean or a maximum. */
RT_FN rt_real share_of(const pooling_params *p, rt_real grad, rt_i64 batch, term own, int channel)
{
    const rt_view *tallies = &p->forward_tallies;
    const int tally = ((const int *)tallies->data)[rt_offset(tallies, batch, own.row, channel, 0)];
    if (p->call.reduction == RTDET_POINTS_MEAN)
        return grad / (rt_real)tally;
    return tally == own.link ? grad : 0;
}

RT_FN void add_term(const pooling_params *p, term own, rt_real value, partial *pooled)
{
    const partial next = {own.weight * value, p->is_maximum ? own.link : 1};
    join(p, pooled, next);
}

/* The usual case, with many loads in flight. */
RT_FN void add_plain_terms(const pooling_params *p, rt_i64 batch, const channels *own, int first,
                           int end, partial *pooled)
{
    const rt_view *from = &p->from.values;
    RT_NO_UNROLL
    for (; first < end; first += IN_FLIGHT) {
        term terms[IN_FLIGHT];
        rt_real values[IN_FLIGHT][POOLED_CHANNELS];
        RT_UNROLL
        for (int t = 0; t < IN_FLIGHT; t++) {
            terms[t] = ((const term *)p->terms)[rt_min(first + t, end - 1)];
            terms[t].row = first + t < end ? terms[t].row : -1;
        }
        RT_UNROLL
        for (int t = 0; t < IN_FLIGHT; t++) {
            RT_UNROLL
            for (int i = 0; i < POOLED_CHANNELS; i++) {
                const rt_i64 at = rt_offset(from, batch, terms[t].row, own->at[i], 0);
                values[t][i] = terms[t].row < 0 ? 0 : ((const rt_real *)from->data)[at];
            }
        }
        RT_UNROLL
        for (int t = 0; t < IN_FLIGHT; t++) {
            RT_UNROLL
            for (int i = 0; i < POOLED_CHANNELS; i++)
                if (terms[t].row >= 0)
                    add_term(p, terms[t], values[t][i], pooled + i);
        }
    }
}

RT_FN void add_terms(const pooling_params *p, rt_i64 batch, const channels *own, int first, int end,
                     partial *pooled)
{
    const rt_view *from = &p->from.values;
    if (from->type == RT_TYPE && !p->forward_tallies.data) {
        add_plain_terms(p, batch, own, first, end, pooled);
        return;
    }
    RT_NO_UNROLL
    for (; first < end; first++) {
        const term next = ((const term *)p->terms)[first];
        if (next.row < 0)
            continue;
        RT_UNROLL
        for (int i = 0; i < POOLED_CHANNELS; i++) {
            rt_real value = rt_load_real(from, rt_offset(from, batch, next.row, own->at[i], 0));
            if (p->forward_tallies.data)
                value = share_of(p, value, batch, next, own->at[i]);
            add_term(p, next, value, pooled + i);
        }
    }
}

RT_FN partial *partials_of(const pooling_params *p, int chunk)
{
    return (partial *)p->partials + (rt_i64)chunk * p->call.c;
}

RT_ITEM_STEP(pool_chunks)
{
    channels own;
    const int chunk = take_channels(p, item, p->call.b * p->call.e / POOLED_CHUNK, &own);
    const int first = chunk * POOLED_CHUNK, key = key_at(p, first);
    if (key == no_key(p) || key != key_at(p, first + POOLED_CHUNK - 1))
        return;
    partial pooled[POOLED_CHANNELS];
    start(p, pooled);
    add_terms(p, key / p->to.rows, &own, first, first + POOLED_CHUNK, pooled);
    RT_UNROLL
    for (int i = 0; i < POOLED_CHANNELS; i++)
        if (i < own.count)
            partials_of(p, chunk)[own.at[i]] = pooled[i];
}

RT_FN void add_run(const pooling_params *p, rt_i64 batch, const channels *own, link_run run,
                   partial *pooled)
{
    RT_NO_UNROLL
    for (int first = run.first, end; first < run.end; first = end) {
        const int chunk = first / POOLED_CHUNK;
        end = rt_min((chunk + 1) * POOLED_CHUNK, run.end);
        if (end - first < POOLED_CHUNK) {
            add_terms(p, batch, own, first, end, pooled);
            continue;
        }
        RT_UNROLL
        for (int i = 0; i < POOLED_CHANNELS; i++)
            join(p, pooled + i, partials_of(p, chunk)[own->at[i]]);
    }
}

RT_ITEM_STEP(pool_rows)
{
    channels own;
    const int key = take_channels(p, item, no_key(p), &own);
    const int batch = key / p->to.rows, row = key - batch * p->to.rows;
    link_run run = {key * p->to.share, (key + 1) * p->to.share, 1};
    if (p->to.indices.data)
        run = p->runs[key];
    partial pooled[POOLED_CHANNELS];
    start(p, pooled);
    if (run.runs == 1)
        add_run(p, batch, &own, run, pooled);
    RT_UNROLL
    for (int i = 0; i < POOLED_CHANNELS; i++) {
        rt_real value = run.runs > 1 ? RT_NAN : pooled[i].value;
        if (p->is_mean)
            value /= (rt_real)rt_max(pooled[i].tally, 1);
        if (i < own.count && p->to.values.data)
            rt_store_real(&p->to.values, rt_offset(&p->to.values, batch, row, own.at[i], 0), value);
        if (i < own.count && p->tallies.data)
            ((int *)p->tallies.data)[rt_offset(&p->tallies, batch, row, own.at[i], 0)] =
                pooled[i].tally;
    }
}

/* A lane's part of the gradient of one link's weight. The links run from targets to sources here.
 */
RT_FN rt_real part_of_weight(const pooling_params *p, rt_i64 batch, int link, int first, int step)
{
    const term own = {row_at(&p->from, batch, link), link, 1};
    const int source = row_at(&p->to, batch, link);
    rt_real sum = 0;
    RT_UNROLL_BY(2)
    for (int channel = first; own.row >= 0 && source >= 0 && channel < p->call.c; channel += step) {
        const rt_real product = rt_get(&p->call.grad_output, batch, own.row, channel, 0) *
                                rt_get(&p->call.features, batch, source, channel, 0);
        sum += p->forward_tallies.data ? share_of(p, product, batch, own, channel) : product;
    }
    return sum;
}

/* An item is a few links, each of which has some lanes. */
RT_WARP_STEP(pull_weights)
{
    enum { LINKS = RT_WARP / LANES_OF_LINK, TEAM = RT_LANES > 1 ? LANES_OF_LINK : 1 };
    for (int slot = rt_lane() / TEAM; slot < LINKS; slot += RT_LANES / TEAM) {
        rt_i64 batch = item * LINKS + slot;
        const int link = rt_split(&batch, p->call.e), is_real = batch < p->call.b;
        rt_real sum = is_real ? part_of_weight(p, batch, link, rt_lane() % TEAM, TEAM) : 0;
        for (int distance = TEAM / 2; distance > 0; distance /= 2)
            sum += rt_from_lane(sum, rt_lane() ^ distance);
        if (is_real && rt_lane() % TEAM == 0)
            rt_set(&p->call.grad_weights, batch, link, 0, 0, sum);
    }
}
