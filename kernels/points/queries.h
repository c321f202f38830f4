/* Searches around query points, for a call that has family.py's SEARCHED and an array `packed`.
 *
 * A warp takes a group of queries, which share the loads of each stretch of points. A stretch
 * mostly has nothing within a query's reach, and then costs it one vote. */
#ifndef RT_QUERIES_H
#define RT_QUERIES_H

#include "kernels/points/xyz.h"

enum { RT_QUERIES = 4 }; /* family.py counts the groups by it too */

typedef struct rt_query {
    rt_xyz at;
    int index;      /* -1 past the last query */
    int first, end; /* of the points that it may find */
} rt_query;

typedef struct rt_query_group {
    rt_query queries[RT_QUERIES];
    const rt_xyz *points;
    rt_i64 batch;
    int first, end;
} rt_query_group;

/* Where a stacked cloud ends that starts at `start`. */
RT_FN int rt_end_of_cloud(const RT_PARAMS *p, rt_i64 batch, int cloud, int column, int start)
{
    const rt_i64 count = rt_get_integer(&p->counts, batch, cloud, column);
    const int left = (column ? p->m : p->n) - start;
    return start + (count < 0 ? 0 : count < left ? (int)count : left);
}

RT_FN rt_query rt_query_at(const RT_PARAMS *p, rt_i64 batch, int index)
{
    rt_query query = {rt_load_xyz(&p->queries, batch, rt_min(index, p->m - 1)),
                      index < p->m ? index : -1, 0, p->counts.is_given ? 0 : p->n};
    int queries_end = p->counts.is_given ? 0 : p->m;
    RT_NO_UNROLL
    for (int cloud = 0; cloud < p->s && queries_end <= index; cloud++) {
        query.first = query.end;
        query.end = rt_end_of_cloud(p, batch, cloud, 0, query.first);
        queries_end = rt_end_of_cloud(p, batch, cloud, 1, queries_end);
    }
    if (queries_end <= index)
        query.first = query.end;
    return query;
}

RT_FN rt_query_group rt_query_group_at(const RT_PARAMS *p, rt_i64 item)
{
    rt_query_group group;
    const int first = rt_split(&item, (p->m - 1) / RT_QUERIES + 1) * RT_QUERIES;
    RT_UNROLL
    for (int q = 0; q < RT_QUERIES; q++)
        group.queries[q] = rt_query_at(p, item, first + q);
    group.points = p->n ? (const rt_xyz *)p->packed + item * p->n : (const rt_xyz *)0;
    group.batch = item;
    group.first = group.queries[0].first;
    group.end = group.queries[RT_QUERIES - 1].end;
    return group;
}

/* Returns whether any lane has a point whose squared distance is at most `reach`. */
RT_FN int rt_measure_stretch(const rt_xyz *stretch, rt_xyz at, rt_real reach, rt_real *distances)
{
    int is_near = 0;
    RT_UNROLL
    for (int i = 0; i < RT_POINTS_OF_LANE; i++) {
        distances[i] = rt_squared_distance(stretch[i], at);
        is_near |= distances[i] <= reach;
    }
    return rt_vote(is_near) != 0;
}

RT_FN int rt_may_find(const rt_query *query, int index)
{
    return index >= query->first && index < query->end;
}

#endif
