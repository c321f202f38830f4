/* The least rectangle has a side along an edge of the hull. A thread takes a set, and tries each.
 */
#include "kernels/generated/min_area_rectangles.h"

#include "kernels/base/functions.h"
#include "kernels/base/steps.h"
#include "kernels/polygons/hull.h"

typedef struct rectangle {
    rt_real cos, sin;
    rt_bounds sides; /* in its own frame, from the first vertex */
} rectangle;

RT_FN rectangle along_edge(const rt_vertex *vertices, int count, int edge)
{
    const rt_vertex a = vertices[edge], b = vertices[rt_next_vertex(edge, count)];
    const rt_real dx = rt_abs(b.x - a.x), dy = rt_abs(b.y - a.y);
    rectangle own = {1, 0, {0, 0, 0, 0}};
    if (dx > 0 && dy > 0) {
        const rt_real slope = (b.x > a.x) == (b.y > a.y) ? dy / dx : dx / dy;
        const rt_real shallow = rt_lesser(slope, 1 / slope);
        const rt_real longer = 1 / rt_sqrt(1 + rt_mul(shallow, shallow));
        own.cos = slope > 1 ? shallow * longer : longer;
        own.sin = slope > 1 ? longer : shallow * longer;
    }
    for (int i = 1; i < count; i++) {
        const rt_real x = vertices[i].x - vertices[0].x, y = vertices[i].y - vertices[0].y;
        const rt_real u = rt_mul(x, own.cos) + rt_mul(y, own.sin);
        const rt_real v = rt_mul(y, own.cos) - rt_mul(x, own.sin);
        own.sides.x1 = rt_lesser(u, own.sides.x1);
        own.sides.y1 = rt_lesser(v, own.sides.y1);
        own.sides.x2 = rt_greater(u, own.sides.x2);
        own.sides.y2 = rt_greater(v, own.sides.y2);
    }
    return own;
}

RT_FN rt_real area_of(rectangle own)
{
    return (own.sides.x2 - own.sides.x1) * (own.sides.y2 - own.sides.y1);
}

RT_ITEM_STEP(enclose)
{
    const int index = rt_split(&item, p->n);
    rt_vertex points[MOST_HULL_POINTS] = {{0, 0}}, vertices[MOST_HULL_POINTS] = {{RT_NAN, RT_NAN}};
    const int are_finite = load_points(&p->points.view, item, index, p->u / 2, points);
    const int count = find_hull(points, are_finite ? p->u / 2 : 0, vertices).count;
    rectangle best = along_edge(vertices, count, 0);
    for (int edge = 1; edge < count; edge++) {
        const rectangle other = along_edge(vertices, count, edge);
        /* Ties are common, and must not go by rounding. */
        if (area_of(other) < area_of(best) * (1 - 8 * RT_EPSILON))
            best = other;
    }
    for (int corner = 0; corner < 4; corner++) {
        const rt_real u = corner == 0 || corner == 3 ? best.sides.x2 : best.sides.x1;
        const rt_real v = corner < 2 ? best.sides.y1 : best.sides.y2;
        rt_set(&p->corners, item, index, 2 * corner, 0,
               vertices[0].x + (u * best.cos - v * best.sin));
        rt_set(&p->corners, item, index, 2 * corner + 1, 0,
               vertices[0].y + (u * best.sin + v * best.cos));
    }
}
