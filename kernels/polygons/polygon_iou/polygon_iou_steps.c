/* The IoU of polygons. A thread first notes a polygon's bounds and area, and then takes a pair, of
 * which most end at the bounds. With `aligned`, m is 0. */
#include "kernels/generated/polygon_iou.h"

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

RT_ITEM_STEP(measure)
{
    const int column = rt_split(&item, p->m + p->aligned);
    const rt_i64 first = item;
    const int row = rt_split(&item, p->n);
    const rt_i64 second = p->aligned ? first : item * p->m + column;
    const outline *a = (const outline *)p->first_outlines + first,
                  *b = (const outline *)p->second_outlines + second;
    rt_real iou = 0;
    if (rt_bounds_overlap(a->bounds, b->bounds))
        iou = rt_polygon_iou(polygon_of(a, p->first_vertices, first * p->u / 2),
                             polygon_of(b, p->second_vertices, second * p->v / 2),
                             p->mode == RTDET_OVER_FIRST);
    rt_set(&p->iou, item, row, column, 0, iou);
}
