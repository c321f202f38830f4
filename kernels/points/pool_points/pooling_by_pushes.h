/* A gradient that need not repeat: each link adds its terms atomically, which saves the sort. */
#ifndef POOLING_BY_PUSHES_H
#define POOLING_BY_PUSHES_H

#include "kernels/points/pool_points/pooling_ends.h"

/* Only float32 on a GPU takes the steps that call this. */
RT_FN void add_atomically(rt_real *sum, rt_real term)
{
#if defined(__cplusplus) && RT_TYPE == RT_F32
    atomicAdd(sum, term);
#else
    *sum += term;
#endif
}

RT_FN rt_real *sum_at(const pooling_params *p, rt_i64 batch, int row, int channel)
{
    return (rt_real *)p->to.values.data + rt_offset(&p->to.values, batch, row, channel, 0);
}

RT_ITEM_STEP(clear_rows)
{
    channels own;
    rt_i64 batch = take_channels(p, item, no_key(p), &own);
    const int row = rt_split(&batch, p->to.rows);
    RT_UNROLL
    for (int i = 0; i < POOLED_CHANNELS; i++)
        if (i < own.count)
            *sum_at(p, batch, row, own.at[i]) = 0;
}

RT_ITEM_STEP(push)
{
    channels own;
    rt_i64 rest = take_channels(p, item, p->call.b * p->call.e, &own);
    const int has_adjacent_batches = p->to.indices.stride[0] == 1;
    const int inner = rt_split(&rest, has_adjacent_batches ? p->call.b : p->call.e);
    const int batch = has_adjacent_batches ? inner : (int)rest,
              link = has_adjacent_batches ? (int)rest : inner;
    const int row = row_at(&p->to, batch, link);
    const int source = row < 0 ? -1 : row_at(&p->from, batch, link);
    if (source < 0)
        return;
    const rt_view *from = &p->from.values;
    rt_real terms[POOLED_CHANNELS];
    RT_UNROLL
    for (int i = 0; i < POOLED_CHANNELS; i++)
        terms[i] = ((const rt_real *)from->data)[rt_offset(from, batch, source, own.at[i], 0)];
    const rt_real weight = weight_of(p, batch, link);
    RT_UNROLL
    for (int i = 0; i < POOLED_CHANNELS; i++)
        if (i < own.count)
            add_atomically(sum_at(p, batch, row, own.at[i]), weight * terms[i]);
}

#endif
