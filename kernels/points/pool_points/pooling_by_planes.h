/* Sums for features whose rows are adjacent, as in [b, c, n]. A block keeps a few channels of a
 * cloud in shared memory, where rows in any order cost little. */
#ifndef POOLING_BY_PLANES_H
#define POOLING_BY_PLANES_H

#include "kernels/points/lanes.h"
#include "kernels/points/pool_points/pooling_by_pushes.h"

enum { PLANE_ROOM = PLANE_BYTES / sizeof(rt_real) };

typedef struct planes {
    rt_i64 batch;
    rt_range channels, rows; /* the rows that it writes */
} planes;

RT_FN planes planes_of(const pooling_params *p, rt_i64 item)
{
    const int row = rt_split(&item, (p->to.rows - 1) / p->block_rows + 1) * p->block_rows;
    const int channel = rt_split(&item, (p->call.c - 1) / p->planes + 1) * p->planes;
    const planes own = {item,
                        {channel, rt_min(p->planes, p->call.c - channel)},
                        {row, rt_min(p->block_rows, p->to.rows - row)}};
    return own;
}

RT_FN void stage_plane(const pooling_params *p, rt_i64 batch, int channel, rt_real *plane)
{
    const rt_view *from = &p->from.values;
    const rt_real *values = (const rt_real *)from->data + rt_offset(from, batch, 0, channel, 0);
    RT_UNROLL_BY(8)
    RT_SHARE (row, p->from.rows)
        plane[row] = values[row];
}

/* Both sides have the type of the arithmetic, and adjacent rows. */
RT_BLOCK_STEP(gather_planes)
{
    RT_SHARED rt_real staged[PLANE_ROOM];
    const planes own = planes_of(p, item);
    const rt_view *to = &p->to.values;
    rt_real *written =
        (rt_real *)to->data + rt_offset(to, own.batch, own.rows.first, own.channels.first, 0);
    for (int i = 0, at = 0; i < own.channels.count; i++, at += p->from.rows)
        stage_plane(p, own.batch, own.channels.first + i, staged + at);
    rt_block_wait();
    RT_SHARE (row, own.rows.count) {
        rt_real sums[MOST_PLANES];
        RT_UNROLL
        for (int i = 0; i < MOST_PLANES; i++)
            sums[i] = (rt_real)-0.0; /* which adding leaves as it is, even a zero's sign */
        RT_UNROLL_BY(3)
        for (int nth = 0; nth < p->to.share; nth++) {
            const int link = (own.rows.first + row) * p->to.share + nth;
            const rt_real weight = weight_of(p, own.batch, link);
            const int source = row_at(&p->from, own.batch, link);
            RT_UNROLL
            for (int i = 0; i < MOST_PLANES; i++)
                if (i < own.channels.count)
                    sums[i] += source < 0 ? 0 : weight * staged[i * p->from.rows + source];
        }
        RT_UNROLL
        for (int i = 0; i < MOST_PLANES; i++)
            if (i < own.channels.count)
                written[i * to->stride[2] + row] = sums[i];
    }
}

/* A ball that is not full repeats a point, and the atomic additions of those lanes would take
 * turns. So the first of equal neighbours takes their terms. Returns whether this lane has any
 * left. */
RT_FN int merge_neighbours(int row, rt_real *terms)
{
    const int before = rt_from_lane(row, rt_max(rt_lane() - 1, 0));
    const rt_u32 followers = rt_vote(rt_lane() > 0 && row >= 0 && row == before);
    const rt_u32 after = followers >> rt_lane() >> 1;
    for (int distance = 1; followers && distance < RT_LANES; distance *= 2) {
        const int reaches = (~after & ((1u << distance) - 1)) == 0;
        RT_UNROLL
        for (int i = 0; i < MOST_PLANES; i++) {
            const rt_real other =
                rt_from_lane(terms[i], rt_min(rt_lane() + distance, RT_LANES - 1));
            terms[i] += reaches ? other : 0;
        }
    }
    return row >= 0 && !(followers >> rt_lane() & 1);
}

/* A block goes through all the links, and takes those to its own rows. */
RT_BLOCK_STEP(add_to_planes)
{
    enum { AT_ONCE = 4 };
    RT_SHARED rt_real sums[PLANE_ROOM];
    const planes own = planes_of(p, item);
    const rt_view *from = &p->from.values;
    const rt_real *values =
        (const rt_real *)from->data + rt_offset(from, own.batch, 0, own.channels.first, 0);
    RT_UNROLL_BY(8)
    RT_SHARE (at, own.channels.count * own.rows.count)
        sums[at] = 0;
    rt_block_wait();
    for (int first = 0; first < p->call.e; first += AT_ONCE * RT_MEMBERS) {
        int rows[AT_ONCE];
        rt_real terms[AT_ONCE][MOST_PLANES], weights[AT_ONCE];
        RT_UNROLL
        for (int t = 0; t < AT_ONCE; t++) {
            const int link = rt_min(first + t * RT_MEMBERS + rt_member(), p->call.e - 1);
            const int source = p->from.share == 1 ? link : link / p->from.share;
            RT_UNROLL
            for (int i = 0; i < MOST_PLANES; i++)
                terms[t][i] = i < own.channels.count ? values[i * from->stride[2] + source] : 0;
            weights[t] = weight_of(p, own.batch, link);
            rows[t] = row_at(&p->to, own.batch, link) - own.rows.first;
        }
        RT_UNROLL
        for (int t = 0; t < AT_ONCE; t++) {
            const int is_own =
                first + t * RT_MEMBERS + rt_member() < p->call.e && rows[t] < own.rows.count;
            RT_UNROLL
            for (int i = 0; i < MOST_PLANES; i++)
                terms[t][i] *= weights[t];
            if (!merge_neighbours(is_own ? rows[t] : -1, terms[t]))
                continue;
            RT_UNROLL
            for (int i = 0; i < MOST_PLANES; i++)
                if (i < own.channels.count)
                    add_atomically(&sums[i * own.rows.count + rows[t]], terms[t][i]);
        }
    }
    rt_block_wait();
    for (int i = 0; i < own.channels.count; i++) {
        rt_real *written = sum_at(p, own.batch, own.rows.first, own.channels.first + i);
        RT_UNROLL_BY(8)
        RT_SHARE (row, own.rows.count)
            written[row] = sums[i * own.rows.count + row];
    }
}

#endif
