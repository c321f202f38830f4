/* The convex hull of a few points, for GPU and host. */
#ifndef POLYGONS_HULL_H
#define POLYGONS_HULL_H

#include "kernels/parts/polygon.h"

#define MOST_HULL_POINTS 32

/* Returns whether all are finite. */
RT_FN int load_points(const rt_view *sets, rt_i64 image, int index, int count, rt_vertex *points)
{
    int are_finite = 1;
    RT_NO_UNROLL
    for (int i = 0; i < count; i++) {
        points[i] = rt_load_vertex(sets, image, index, i);
        are_finite &= rt_is_finite(points[i].x) && rt_is_finite(points[i].y);
    }
    return are_finite;
}

typedef struct hull {
    int count;
    unsigned char sources[MOST_HULL_POINTS + 1]; /* which point each vertex is */
} hull;

RT_FN int is_before(rt_vertex a, rt_vertex b)
{
    return a.x < b.x || (a.x == b.x && a.y < b.y);
}

/* Drops the vertices after the first `fixed` that the new one leaves inside. */
RT_FN void extend_hull(hull *found, const rt_vertex *points, int next, int fixed)
{
    while (found->count > fixed &&
           !(rt_turn(points[found->sources[found->count - 2]],
                     points[found->sources[found->count - 1]], points[next]) > 0))
        found->count--;
    found->sources[found->count++] = (unsigned char)next;
}

/* Andrew's two chains. Writes at most `count` vertices, whose area is not negative. */
RT_FN hull find_hull(const rt_vertex *points, int count, rt_vertex *vertices)
{
    unsigned char order[MOST_HULL_POINTS] = {0};
    for (int i = 0; i < count; i++) {
        int place = i;
        for (; place > 0 && is_before(points[i], points[order[place - 1]]); place--)
            order[place] = order[place - 1];
        order[place] = (unsigned char)i;
    }
    hull found = {0, {0}};
    for (int i = 0; i < count; i++)
        extend_hull(&found, points, order[i], 1);
    /* Rounding could put a point on both chains. */
    rt_u32 taken = 0;
    for (int i = 1; i < found.count; i++)
        taken |= 1u << found.sources[i];
    const int first_chain = found.count;
    for (int i = count - 2; i >= 0; i--)
        if (!(taken >> order[i] & 1))
            extend_hull(&found, points, order[i], first_chain);
    found.count -= count > 1;
    for (int i = 0; i < found.count; i++)
        vertices[i] = points[found.sources[i]];
    return found;
}

#endif
