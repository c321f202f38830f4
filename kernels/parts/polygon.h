/* Polygons and the area that two share, for GPU and host.
 *
 * A polygon is a signed sum of the strips under its edges. So the area that two share is a signed
 * sum, over all pairs of edges, of the area between the two. That needs no list of crossings and is
 * continuous in every input: edges that coincide are no special case, nor are concave polygons. */
#ifndef RT_POLYGON_H
#define RT_POLYGON_H

#include "kernels/base/real.h"

#define RT_EPSILON RT_BY_REAL(1.1920929e-7f, 2.220446049250313e-16)

typedef struct rt_vertex {
    rt_real x, y;
} rt_vertex;

/* From a tensor [images, polygons, x1 y1 x2 y2 ...]. */
RT_FN rt_vertex rt_load_vertex(const rt_view *polygons, rt_i64 image, int index, int vertex)
{
    rt_real at[2];
    RT_BY_REAL(rt_load_reals, rt_load_numbers)(
        polygons, rt_offset(polygons, image, index, 2 * vertex, 0), polygons->stride[2], 2, at);
    const rt_vertex loaded = {at[0], at[1]};
    return loaded;
}

RT_FN int rt_next_vertex(int vertex, int count)
{
    return vertex + 1 < count ? vertex + 1 : 0;
}

/* Twice the triangle's signed area, which is positive if it turns from x to y. */
RT_FN rt_real rt_turn(rt_vertex a, rt_vertex b, rt_vertex c)
{
    return rt_mul(b.x - a.x, c.y - a.y) - rt_mul(b.y - a.y, c.x - a.x);
}

RT_FN rt_real rt_signed_area(const rt_vertex *polygon, int count)
{
    rt_real twice = 0;
    for (int i = 2; i < count; i++)
        twice += rt_turn(polygon[0], polygon[i - 1], polygon[i]);
    return twice / 2;
}

typedef struct rt_bounds {
    rt_real x1, y1, x2, y2;
} rt_bounds;

RT_FN rt_bounds rt_bounds_of(const rt_vertex *polygon, int count)
{
    rt_bounds bounds = {RT_REAL_MAX, RT_REAL_MAX, -RT_REAL_MAX, -RT_REAL_MAX};
    for (int i = 0; i < count; i++) {
        bounds.x1 = rt_lesser(polygon[i].x, bounds.x1);
        bounds.y1 = rt_lesser(polygon[i].y, bounds.y1);
        bounds.x2 = rt_greater(polygon[i].x, bounds.x2);
        bounds.y2 = rt_greater(polygon[i].y, bounds.y2);
    }
    return bounds;
}

RT_FN int rt_bounds_overlap(rt_bounds a, rt_bounds b)
{
    return (a.x1 < b.x2) & (b.x1 < a.x2) & (a.y1 < b.y2) & (b.y1 < a.y2);
}

typedef struct rt_strip_sum {
    rt_real area;
    rt_real scale; /* of the terms that were rounded */
} rt_strip_sum;

/* A strip that is narrower counts for nothing, so that no divisor is subnormal. */
#define RT_LEAST_WIDTH RT_BY_REAL(1e-37f, 1e-307)

/* A GPU does without branches here: an edge's reciprocal then serves all its strips, and they
 * overlap. */
#if defined(__cplusplus) && RT_TYPE != RT_F64
#define RT_SKIPS_STRIPS 0
#define rt_strip_quotient rt_divide_unchecked
#else
#define RT_SKIPS_STRIPS 1
#define rt_strip_quotient(dividend, divisor) ((dividend) / (divisor))
#endif

/* Adds the area between the edges ab and cd, where one lies over the other. */
RT_FN void rt_add_strip(rt_strip_sum *sum, rt_vertex a, rt_vertex b, rt_vertex c, rt_vertex d)
{
    const rt_real left = rt_greater(rt_lesser(a.x, b.x), rt_lesser(c.x, d.x));
    const rt_real right = rt_lesser(rt_greater(a.x, b.x), rt_greater(c.x, d.x));
    const int is_there = right - left > RT_LEAST_WIDTH;
    if (RT_SKIPS_STRIPS && !is_there)
        return;
    const rt_real apart = a.y - c.y, rise = b.y - a.y, other_rise = d.y - c.y;
    rt_real gaps[2];
    RT_UNROLL
    for (int end = 0; end < 2; end++) {
        const rt_real x = end ? right : left;
        gaps[end] = apart + (rt_mul(rt_strip_quotient(x - a.x, b.x - a.x), rise) -
                             rt_mul(rt_strip_quotient(x - c.x, d.x - c.x), other_rise));
    }
    const rt_real first = rt_abs(gaps[0]), last = rt_abs(gaps[1]);
    const rt_real crossed = rt_strip_quotient(rt_mul(first, first) + rt_mul(last, last),
                                              rt_greater(first + last, RT_LEAST_WIDTH));
    const rt_real twice_mean = (gaps[0] < 0) == (gaps[1] < 0) ? first + last : crossed;
    const rt_real area =
        rt_mul((a.x < b.x) == (c.x < d.x) ? left - right : right - left, twice_mean / 4);
    const rt_real scale = rt_mul(right - left, rt_abs(apart) + rt_abs(rise) + rt_abs(other_rise));
    sum->area += is_there ? area : 0;
    sum->scale += is_there ? scale : 0;
}

typedef struct rt_polygon {
    const rt_vertex *vertices;
    int count;
    rt_real area; /* signed */
} rt_polygon;

RT_FN rt_polygon rt_polygon_of(const rt_vertex *vertices, int count)
{
    const rt_polygon polygon = {vertices, count, rt_signed_area(vertices, count)};
    return polygon;
}

/* From 0 to the smaller area. It is 0 if a number is not finite. */
RT_FN rt_real rt_shared_area(rt_polygon a, rt_polygon b)
{
    rt_strip_sum sum = {0, 0};
    for (int i = 0; i < a.count; i++)
        for (int j = 0; j < b.count; j++)
            rt_add_strip(&sum, a.vertices[i], a.vertices[rt_next_vertex(i, a.count)], b.vertices[j],
                         b.vertices[rt_next_vertex(j, b.count)]);
    const rt_real area = (a.area < 0) == (b.area < 0) ? sum.area : -sum.area;
    /* What only rounding has left is nothing, so that polygons that are apart give exactly 0. */
    if (!(area > RT_EPSILON * sum.scale && rt_is_finite(a.area) && rt_is_finite(b.area)))
        return 0;
    return rt_lesser(area, rt_lesser(rt_abs(a.area), rt_abs(b.area)));
}

/* Over the union, or over the first polygon. From 0 to 1, whatever they hold. */
RT_FN rt_real rt_polygon_iou(rt_polygon a, rt_polygon b, int is_over_first)
{
    const rt_real shared = rt_shared_area(a, b), first = rt_abs(a.area);
    return shared > 0 ? shared / (is_over_first ? first : first + (rt_abs(b.area) - shared)) : 0;
}

#endif
