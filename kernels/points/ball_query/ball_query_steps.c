/* Ball query. A warp goes through the points in their order, until its queries are full. */
#include "kernels/generated/ball_query.h"

#define RT_STEP_BLOCKS RT_BY_REAL(4, 2)
#include "kernels/points/queries.h"

RT_ITEM_STEP(pack)
{
    rt_pack_xyz(&p->points, p->n, item, p->packed);
}

RT_FN rt_real square_of(double radius)
{
    return radius < RT_REAL_MAX ? rt_mul((rt_real)radius, (rt_real)radius) : RT_INFINITY;
}

RT_FN rt_i64 slot_at(const ball_query_call *p, rt_i64 batch, const rt_query *query, int slot)
{
    return rt_offset(&p->indices.view, batch, query->index, slot, 0);
}

/* Returns how many points the query has after this stretch, which may be over k. */
RT_FN int collect(const ball_query_call *p, rt_i64 batch, const rt_query *query, int start,
                  const rt_real *distances, int found)
{
    const rt_real outer = square_of(p->radius), inner = square_of(p->min_radius);
    RT_UNROLL
    for (int i = 0; i < RT_POINTS_OF_LANE; i++) {
        const int index = start + i * RT_LANES + rt_lane();
        const rt_real distance = distances[i];
        if (!rt_vote(distance < outer))
            continue;
        const int is_hit =
            distance < outer && (distance >= inner || distance == 0) && rt_may_find(query, index);
        const rt_u32 hits = rt_vote(is_hit);
        const int slot = found + rt_votes_below(hits);
        if (is_hit && slot < p->k)
            rt_store_integer(&p->indices.view, slot_at(p, batch, query, slot), index);
        found += rt_count_votes(hits);
    }
    return found;
}

RT_FN void pad(const ball_query_call *p, rt_i64 batch, const rt_query *query, int found)
{
    const int first = found ? (int)rt_get_integer(&p->indices, batch, query->index, 0) : -1;
    RT_NO_UNROLL
    for (int slot = found + rt_lane(); slot < p->k; slot += RT_LANES)
        rt_store_integer(&p->indices.view, slot_at(p, batch, query, slot), first);
}

RT_WARP_STEP(search)
{
    const rt_query_group group = rt_query_group_at(p, item);
    const rt_real outer = square_of(p->radius);
    int found[RT_QUERIES] = {0};
    for (int start = group.first, fewest = 0; start < group.end && fewest < p->k;
         start += RT_STRETCH) {
        rt_xyz stretch[RT_POINTS_OF_LANE];
        rt_load_stretch(group.points, start, group.end, stretch);
        fewest = p->k;
        RT_UNROLL
        for (int q = 0; q < RT_QUERIES; q++) {
            rt_real distances[RT_POINTS_OF_LANE];
            if (rt_measure_stretch(stretch, group.queries[q].at, outer, distances) &&
                found[q] < p->k)
                found[q] = collect(p, group.batch, &group.queries[q], start, distances, found[q]);
            fewest = rt_min(fewest, found[q]);
        }
    }
    rt_lanes_wait();
    RT_UNROLL
    for (int q = 0; q < RT_QUERIES; q++)
        if (group.queries[q].index >= 0)
            pad(p, group.batch, &group.queries[q], found[q]);
}
