/* Points in polygons: a thread takes a polygon and a run of points. Most end at the polygon's
 * bounds, so the others come afterwards, all lanes at once. With `aligned`, m is 0 and a run is one
 * point. */
#include "kernels/generated/points_in_polygons.h"

#include "kernels/base/steps.h"
#include "kernels/parts/polygon.h"

RT_FN int is_between(rt_real value, rt_real a, rt_real b)
{
    return value >= rt_lesser(a, b) && value <= rt_greater(a, b);
}

RT_FN int is_inside(rt_vertex point, const rt_view *polygons, rt_i64 image, int index, int count)
{
    int is_odd = 0;
    rt_vertex a = rt_load_vertex(polygons, image, index, count - 1);
    RT_NO_UNROLL
    for (int i = 0; i < count; i++) {
        const rt_vertex b = rt_load_vertex(polygons, image, index, i);
        /* From the point, an edge gives the same in both directions: so neighbours agree on it. */
        const rt_real turn = rt_turn(point, a, b);
        if (!rt_is_finite(turn) ||
            (turn == 0 && is_between(point.x, a.x, b.x) && is_between(point.y, a.y, b.y)))
            return 0;
        is_odd ^= (a.y > point.y) != (b.y > point.y) && (turn > 0) == (b.y > a.y);
        a = b;
    }
    return is_odd;
}

RT_FN rt_bounds bounds_of(const rt_view *polygons, rt_i64 image, int index, int count)
{
    rt_bounds bounds = {RT_REAL_MAX, RT_REAL_MAX, -RT_REAL_MAX, -RT_REAL_MAX};
    RT_UNROLL_BY(4)
    for (int i = 0; i < count; i++) {
        const rt_vertex at = rt_load_vertex(polygons, image, index, i);
        bounds.x1 = rt_lesser(at.x, bounds.x1);
        bounds.y1 = rt_lesser(at.y, bounds.y1);
        bounds.x2 = rt_greater(at.x, bounds.x2);
        bounds.y2 = rt_greater(at.y, bounds.y2);
    }
    return bounds;
}

RT_ITEM_STEP(decide)
{
    enum { RUN = 16 }; /* as the declaration counts them */
    const int run = p->aligned ? 1 : RUN, column = rt_split(&item, p->m + p->aligned);
    const int first = rt_split(&item, (p->n - 1) / run + 1) * run,
              count = rt_min(p->n - first, run);
    const int polygon = p->aligned ? first : column;
    const rt_bounds bounds = bounds_of(&p->polygons.view, item, polygon, p->v / 2);
    const rt_view *results = &p->inside.view;
    char *inside = (char *)results->data + rt_offset(results, item, first, column, 0);
    rt_u32 open = 0;
    RT_UNROLL_BY(4)
    for (int i = 0; i < count; i++) {
        const rt_vertex at = rt_load_vertex(&p->points.view, item, first + i, 0);
        const rt_bounds point = {at.x, at.y, at.x, at.y};
        open |= (rt_u32)rt_bounds_overlap(point, bounds) << i;
        inside[i * results->stride[1]] = 0;
    }
    for (; open; open &= open - 1) {
        const int i =
            (int)(rt_float_bits((float)(open & (0 - open))) >> 23) - 127; /* its lowest bit */
        inside[i * results->stride[1]] =
            (char)is_inside(rt_load_vertex(&p->points.view, item, first + i, 0), &p->polygons.view,
                            item, polygon, p->v / 2);
    }
}
