/* The k nearest neighbours. A warp keeps each of its queries' results in order, and inserts a point
 * that beats the last of them. For up to three neighbours in a small cloud, those insertions would
 * be most of the work: there a thread takes a query, and keeps them in registers. */
#include "kernels/generated/nearest_points.h"

#include "kernels/points/queries.h"

enum { FEW = 3 };

typedef struct neighbour {
    rt_real distance;
    int index;
} neighbour;

RT_FN neighbour neighbour_of(rt_real distance, int index)
{
    const neighbour made = {distance, index};
    return made;
}

RT_FN int is_nearer(neighbour a, neighbour b)
{
    return a.distance < b.distance || (a.distance == b.distance && a.index < b.index);
}

RT_FN rt_real *distance_at(const nearest_points_call *p, rt_i64 batch, int query, int slot)
{
    return (rt_real *)p->distances.view.data + rt_offset(&p->distances.view, batch, query, slot, 0);
}

RT_FN neighbour load(const nearest_points_call *p, rt_i64 batch, int query, int slot)
{
    return neighbour_of(*distance_at(p, batch, query, slot),
                        (int)rt_get_integer(&p->indices, batch, query, slot));
}

RT_FN void store(const nearest_points_call *p, rt_i64 batch, int query, int slot, neighbour one)
{
    *distance_at(p, batch, query, slot) = one.distance;
    rt_store_integer(&p->indices.view, rt_offset(&p->indices.view, batch, query, slot, 0),
                     one.index);
}

RT_ITEM_STEP(pack)
{
    rt_pack_xyz(&p->points, p->n, item, p->packed);
}

RT_ITEM_STEP(search_alone)
{
    const int index = rt_split(&item, p->m);
    const rt_query query = rt_query_at(p, item, index);
    neighbour best[FEW];
    RT_UNROLL
    for (int slot = 0; slot < FEW; slot++)
        best[slot] = neighbour_of(RT_INFINITY, -1);
    RT_UNROLL_BY(4)
    for (int i = query.first; i < query.end; i++) {
        const rt_xyz point = ((const rt_xyz *)p->packed)[item * p->n + i];
        const neighbour next = neighbour_of(rt_squared_distance(point, query.at), i);
        if (next.distance < best[2].distance) {
            const int is_first = next.distance < best[0].distance;
            const int is_third = next.distance >= best[1].distance;
            best[2] = is_third ? next : best[1];
            best[1] = is_third ? best[1] : is_first ? best[0] : next;
            best[0] = is_first ? next : best[0];
        }
    }
    RT_UNROLL
    for (int slot = 0; slot < FEW; slot++)
        if (slot < p->k)
            store(p, item, index, slot, best[slot]);
}

/* `next` beats the last result. Each lane moves one result, from the end down. */
RT_FN void insert(const nearest_points_call *p, rt_i64 batch, int query, neighbour next)
{
    for (int top = p->k - 1, goes_on = 1; goes_on; top -= RT_LANES) {
        const int slot = top - rt_lane();
        const neighbour before = slot > 0 ? load(p, batch, query, slot - 1) : next;
        const int moves = is_nearer(next, before), movers = rt_count_votes(rt_vote(moves));
        rt_lanes_wait();
        if (rt_lane() <= movers)
            store(p, batch, query, slot, moves ? before : next);
        goes_on = movers == RT_LANES;
    }
    rt_lanes_wait();
}

/* Returns the last result after this stretch. */
RT_FN neighbour collect(const nearest_points_call *p, const rt_query_group *group,
                        const rt_query *query, int start, neighbour last)
{
    RT_NO_UNROLL
    for (int i = 0; i < RT_POINTS_OF_LANE; i++, start += RT_LANES) {
        const int index = start + rt_lane();
        neighbour own = neighbour_of(rt_distance_from_query(group->points, query, index), index);
        /* NOLINTNEXTLINE(clang-analyzer-deadcode.DeadStores): the host has one lane to choose */
        for (rt_u32 hits; (hits = rt_vote(is_nearer(own, last))) != 0;) {
            const int lane = rt_first_voter(hits);
            insert(p, group->batch, query->index,
                   neighbour_of(rt_from_lane(own.distance, lane), start + lane));
            last = load(p, group->batch, query->index, p->k - 1);
            own.distance = lane == rt_lane() ? RT_NAN : own.distance;
        }
    }
    return last;
}

RT_WARP_STEP(search)
{
    const rt_query_group group = rt_query_group_at(p, item);
    neighbour lasts[RT_QUERIES];
    RT_UNROLL
    for (int q = 0; q < RT_QUERIES; q++) {
        const int index = group.queries[q].index;
        lasts[q] = neighbour_of(index < 0 ? RT_NAN : RT_INFINITY, -1);
        RT_NO_UNROLL
        for (int slot = rt_lane(); index >= 0 && slot < p->k; slot += RT_LANES)
            store(p, group.batch, index, slot, lasts[q]);
    }
    rt_lanes_wait();

    /* A scan comes ever nearer to a query, and in its own order most points would be inserted. So
     * the stretches are taken in strides of the golden ratio. */
    const rt_u32 stretches = (rt_u32)(group.end - group.first + RT_STRETCH - 1) / RT_STRETCH;
    rt_u32 turns = 1;
    while (turns < stretches)
        turns *= 2;
    const rt_u32 stride = (rt_u32)((rt_u64)turns * 0x9e3779b9 >> 32) | 1;
    for (rt_u32 turn = 0; turn < turns; turn++) {
        const rt_u32 number = turn * stride & (turns - 1);
        if (number >= stretches)
            continue;
        const int start = group.first + (int)number * RT_STRETCH;
        rt_xyz stretch[RT_POINTS_OF_LANE];
        rt_load_stretch(group.points, start, group.end, stretch);
        RT_UNROLL
        for (int q = 0; q < RT_QUERIES; q++)
            if (rt_is_within_reach(stretch, group.queries[q].at, lasts[q].distance))
                lasts[q] = collect(p, &group, &group.queries[q], start, lasts[q]);
    }
}
