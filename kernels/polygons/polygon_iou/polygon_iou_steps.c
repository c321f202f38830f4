/* The IoU of polygons. A thread first notes a polygon's bounds and area. Most pairs end at the
 * bounds, so a block lists those of its pairs that do not, and then shares them out. With
 * `aligned`, m is 0. */
#include "kernels/generated/polygon_iou.h"

#include "kernels/base/atomics.h"
#include "kernels/base/steps.h"
#include "kernels/polygons/hull.h"

typedef struct outline {
    rt_bounds bounds;
    rt_real area;
    int count;
} outline;

RT_FN outline outline_of(const rt_vertex *vertices, int count)
{
    const outline own = {rt_bounds_of(vertices, count), rt_signed_area(vertices, count), count};
    return own;
}

RT_FN int count_of_second(const polygon_iou_call *p)
{
    return p->aligned ? p->n : p->m;
}

RT_ITEM_STEP(outline_first)
{
    outline *own = (outline *)p->first_outlines + item;
    rt_vertex points[MOST_HULL_POINTS] = {{0, 0}},
              *vertices = (rt_vertex *)p->first_vertices + item * p->u / 2;
    const int index = rt_split(&item, p->n);
    int count = p->u / 2;
    if (!load_points(&p->polygons1.view, item, index, count, p->hull ? points : vertices))
        count = 0;
    *own = outline_of(vertices, p->hull ? find_hull(points, count, vertices).count : count);
}

RT_ITEM_STEP(outline_second)
{
    outline *own = (outline *)p->second_outlines + item;
    rt_vertex *vertices = (rt_vertex *)p->second_vertices + item * p->v / 2;
    const int index = rt_split(&item, count_of_second(p)), count = p->v / 2;
    *own = outline_of(vertices,
                      load_points(&p->polygons2.view, item, index, count, vertices) ? count : 0);
}

RT_FN rt_polygon polygon_of(const outline *own, const void *vertices, rt_i64 first)
{
    const rt_polygon polygon = {(const rt_vertex *)vertices + first, own->count, own->area};
    return polygon;
}

/* Quadrilaterals are the usual ones, and with a constant count one stays in registers. */
RT_FN rt_real iou_of(rt_polygon a, rt_polygon b, int is_over_first)
{
    if (b.count != 4)
        return rt_polygon_iou(a, b, is_over_first);
    const rt_vertex second[] = {b.vertices[0], b.vertices[1], b.vertices[2], b.vertices[3]};
    const rt_polygon quadrilateral = {second, 4, b.area};
    return rt_polygon_iou(a, quadrilateral, is_over_first);
}

typedef struct pair {
    rt_i64 image, first, second; /* the last two among all outlines */
    int row, column;
} pair;

RT_FN pair pair_at(const polygon_iou_call *p, rt_i64 index)
{
    pair own;
    own.column = rt_split(&index, p->m + p->aligned);
    own.first = index;
    own.row = rt_split(&index, p->n);
    own.image = index;
    own.second = p->aligned ? own.first : index * p->m + own.column;
    return own;
}

RT_BLOCK_STEP(measure)
{
    enum { PAIRS = 1024 }; /* as the declaration counts them */
    RT_SHARED int listed[PAIRS];
    RT_SHARED rt_atomic listed_count;
    const outline *firsts = (const outline *)p->first_outlines,
                  *seconds = (const outline *)p->second_outlines;
    const rt_i64 left = p->iou.elements - item * PAIRS;
    if (rt_member() == 0)
        rt_poke(&listed_count, 0);
    rt_block_wait();
    RT_SHARE (i, left < PAIRS ? (int)left : PAIRS) {
        const pair own = pair_at(p, item * PAIRS + i);
        if (rt_bounds_overlap(firsts[own.first].bounds, seconds[own.second].bounds))
            listed[rt_increase(&listed_count, 1)] = i;
        else
            rt_set(&p->iou, own.image, own.row, own.column, 0, 0);
    }
    rt_block_wait();
    const int count = rt_peek(&listed_count);
    RT_SHARE (i, count) {
        /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): `count` are listed */
        const pair own = pair_at(p, item * PAIRS + listed[i]);
        const rt_real iou =
            iou_of(polygon_of(firsts + own.first, p->first_vertices, own.first * p->u / 2),
                   polygon_of(seconds + own.second, p->second_vertices, own.second * p->v / 2),
                   p->mode == RTDET_OVER_FIRST);
        rt_set(&p->iou, own.image, own.row, own.column, 0, iou);
    }
}
