/* The k nearest neighbours. A warp keeps each of its queries' results in order, and inserts a point
 * that beats the last of them. For up to three neighbours in a small cloud, those insertions would
 * be most of the work: there a thread takes a query, and keeps them in registers. */
#include "kernels/generated/nearest_points.h"

#include "kernels/points/queries.h"

enum { FEW = 3, AT_ONCE = 8 };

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

RT_FN void offer(neighbour best[FEW], neighbour next)
{
    if (next.distance < best[2].distance) {
        const int is_first = next.distance < best[0].distance;
        const int is_third = next.distance >= best[1].distance;
        best[2] = is_third ? next : best[1];
        best[1] = is_third ? best[1] : is_first ? best[0] : next;
        best[0] = is_first ? next : best[0];
    }
}

RT_ITEM_STEP(search_alone)
{
    const int index = rt_split(&item, p->m);
    const rt_query query = rt_query_at(p, item, index);
    neighbour best[FEW];
    RT_UNROLL
    for (int slot = 0; slot < FEW; slot++)
        best[slot] = neighbour_of(RT_INFINITY, -1);
    int first = query.first;
    for (; first + AT_ONCE <= query.end; first += AT_ONCE) {
        const rt_xyz *points = (const rt_xyz *)p->packed + item * p->n + first;
        rt_real distances[AT_ONCE];
        RT_UNROLL
        for (int i = 0; i < AT_ONCE; i++)
            distances[i] = rt_squared_distance(points[i], query.at);
        RT_UNROLL
        for (int i = 0; i < AT_ONCE; i++)
            offer(best, neighbour_of(distances[i], first + i));
    }
    for (; first < query.end; first++) {
        const rt_xyz point = ((const rt_xyz *)p->packed)[item * p->n + first];
        offer(best, neighbour_of(rt_squared_distance(point, query.at), first));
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

RT_FN neighbour of_lane(neighbour own, int lane)
{
    return neighbour_of(rt_from_lane(own.distance, lane), rt_from_lane(own.index, lane));
}

/* A query's results so far. If there is a lane for each, they are held there and stored at the end.
 */
typedef struct results {
    neighbour held, last;
} results;

RT_FN void insert_among_lanes(const nearest_points_call *p, results *found, neighbour next)
{
    /* NOLINTNEXTLINE(clang-analyzer-deadcode.DeadStores): the host has one lane */
    const neighbour before = of_lane(found->held, rt_max(rt_lane() - 1, 0));
    if (is_nearer(next, found->held))
        found->held = rt_lane() > 0 && is_nearer(next, before) ? before : next;
    found->last = of_lane(found->held, p->k - 1);
}

RT_FN void collect(const nearest_points_call *p, int are_held, rt_i64 batch, const rt_query *query,
                   int start, rt_real distance, results *found)
{
    const int index = start + rt_lane();
    neighbour own = neighbour_of(rt_may_find(query, index) ? distance : RT_NAN, index);
    /* NOLINTNEXTLINE(clang-analyzer-deadcode.DeadStores): the host has one lane to choose */
    for (rt_u32 hits; (hits = rt_vote(is_nearer(own, found->last))) != 0;) {
        const int lane = rt_first_voter(hits);
        const neighbour next = neighbour_of(rt_from_lane(own.distance, lane), start + lane);
        if (are_held) {
            insert_among_lanes(p, found, next);
        } else {
            insert(p, batch, query->index, next);
            found->last = load(p, batch, query->index, p->k - 1);
        }
        own.distance = lane == rt_lane() ? RT_NAN : own.distance;
    }
}

RT_FN void search(const nearest_points_call *p, int are_held, rt_i64 item)
{
    const rt_query_group group = rt_query_group_at(p, item);
    results found[RT_QUERIES];
    RT_UNROLL
    for (int q = 0; q < RT_QUERIES; q++) {
        const int index = group.queries[q].index;
        found[q].held = found[q].last = neighbour_of(index < 0 ? RT_NAN : RT_INFINITY, -1);
        RT_NO_UNROLL
        for (int slot = rt_lane(); !are_held && index >= 0 && slot < p->k; slot += RT_LANES)
            store(p, group.batch, index, slot, found[q].last);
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
        for (int q = 0; q < RT_QUERIES; q++) {
            rt_real distances[RT_POINTS_OF_LANE];
            if (!rt_measure_stretch(stretch, group.queries[q].at, found[q].last.distance,
                                    distances))
                continue;
            RT_UNROLL
            for (int i = 0; i < RT_POINTS_OF_LANE; i++)
                collect(p, are_held, group.batch, &group.queries[q], start + i * RT_LANES,
                        distances[i], &found[q]);
        }
    }
    RT_UNROLL
    for (int q = 0; q < RT_QUERIES; q++)
        if (are_held && group.queries[q].index >= 0 && rt_lane() < p->k)
            store(p, group.batch, group.queries[q].index, rt_lane(), found[q].held);
}

/* Up to a warp of them. */
RT_WARP_STEP(search_for_few)
{
    search(p, RT_LANES > 1, item);
}

RT_WARP_STEP(search_for_many)
{
    search(p, 0, item);
}
