/* How the steps of pooling read a link, and share out the channels. */
#ifndef POOLING_ENDS_H
#define POOLING_ENDS_H

#include "kernels/points/pool_points/pooling_params.h"

#include "kernels/base/steps.h"

/* A thread's channels. One past the last repeats the first, and is not written. */
typedef struct channels {
    int at[POOLED_CHANNELS], count;
} channels;

/* -1 if it is out of range. */
RT_FN int row_at(const link_end *end, rt_i64 batch, int link)
{
    if (!end->indices.data)
        return link / end->share;
    const rt_i64 row = rt_load_integer(&end->indices, rt_offset(&end->indices, batch, link, 0, 0));
    return row >= 0 && row < end->rows ? (int)row : -1;
}

RT_FN rt_real weight_of(const pooling_params *p, rt_i64 batch, int link)
{
    return p->call.weights.is_given ? rt_get(&p->call.weights, batch, link, 0, 0) : 1;
}

RT_FN int no_key(const pooling_params *p)
{
    return p->call.b * p->to.rows;
}

/* Splits an item, so that neighbouring threads have neighbouring elements. Returns the rest. */
RT_FN int take_channels(const pooling_params *p, rt_i64 item, int rest_count, channels *own)
{
    int first, rest;
    if (p->has_adjacent_channels) {
        first = rt_split(&item, p->threads_of_row);
        rest = (int)item;
    } else {
        rest = rt_split(&item, rest_count);
        first = (int)item;
    }
    own->count = 0;
    RT_UNROLL
    for (int i = 0; i < POOLED_CHANNELS; i++) {
        const int channel = first + i * p->threads_of_row;
        own->at[i] = channel < p->call.c ? channel : first;
        own->count += channel < p->call.c;
    }
    return rest;
}

#endif
