/* The GIoU of a hull and a polygon: a thread takes a pair. An area changes with a vertex by how far
 * its two edges move outwards, over the parts of them that bound that area. */
#include "kernels/generated/convex_giou.h"

#include "kernels/base/functions.h"
#include "kernels/base/steps.h"
#include "kernels/polygons/hull.h"

typedef struct pair {
    rt_vertex points[MOST_HULL_POINTS]; /* and then the polygon's */
    rt_vertex inner_vertices[MOST_HULL_POINTS / 2], outer_vertices[MOST_HULL_POINTS];
    hull inner, outer; /* around the points, and around all */
    rt_polygon polygon;
    rt_real shared, covered, enclosed;
} pair;

/* Returns whether all its numbers are finite. */
RT_FN int measure_pair(const convex_giou_call *p, rt_i64 image, int index, pair *own)
{
    const int count = p->u / 2, corners = p->v / 2;
    for (int i = 0; i < MOST_HULL_POINTS; i++)
        own->points[i].x = own->points[i].y = 0;
    if (!load_points(&p->points.view, image, index, count, own->points) ||
        !load_points(&p->polygons.view, image, index, corners, own->points + count))
        return 0;
    own->inner = find_hull(own->points, count, own->inner_vertices);
    own->outer = find_hull(own->points, count + corners, own->outer_vertices);
    own->polygon = rt_polygon_of(own->points + count, corners);
    const rt_polygon inner = rt_polygon_of(own->inner_vertices, own->inner.count);
    own->shared = rt_shared_area(inner, own->polygon);
    own->covered = rt_abs(inner.area) + (rt_abs(own->polygon.area) - own->shared);
    own->enclosed =
        rt_at_least(rt_signed_area(own->outer_vertices, own->outer.count), own->covered);
    return 1;
}

RT_FN rt_real ratio(rt_real part, rt_real whole)
{
    return whole == 0 ? 0 : part / whole;
}

RT_ITEM_STEP(measure)
{
    const int index = rt_split(&item, p->n);
    pair own;
    const rt_real giou =
        measure_pair(p, item, index, &own)
            ? ratio(own.shared, own.covered) - ratio(own.enclosed - own.covered, own.enclosed)
            : RT_NAN;
    rt_set(&p->giou, item, index, 0, 0, giou);
}

/* For each end of the edge ab: the integral, over the parts within the polygon, of how much that
 * end moves them. Both are 1/2 for an edge that lies wholly within. */
RT_FN void add_shares_within(rt_polygon polygon, rt_vertex a, rt_vertex b, rt_real factor,
                             rt_real *shares)
{
    const rt_real dx = b.x - a.x, dy = b.y - a.y;
    for (int i = 0; i < polygon.count; i++) {
        const rt_vertex c = polygon.vertices[i],
                        d = polygon.vertices[rt_next_vertex(i, polygon.count)];
        const rt_real from = rt_turn(a, b, c), to = rt_turn(a, b, d);
        if ((from > 0) == (to > 0))
            continue;
        const rt_real part = from / (from - to);
        const rt_real along =
            (c.x - a.x + part * (d.x - c.x)) * dx + (c.y - a.y + part * (d.y - c.y)) * dy;
        const rt_real t = rt_at_most(rt_at_least(ratio(along, dx * dx + dy * dy), 0), 1);
        const rt_real half = (from > 0) == (polygon.area > 0) ? factor / 2 : -factor / 2;
        shares[0] += half * (1 - t) * (1 - t);
        shares[1] += half * (1 - t * t);
    }
}

typedef struct factors {
    rt_real by_area, by_shared; /* the latter with `other` */
    rt_polygon other;
} factors;

RT_FN void pull_edge(const pair *own, int from, int to, const factors *with, rt_vertex *gradients)
{
    const rt_vertex a = own->points[from], b = own->points[to];
    rt_real shares[2] = {with->by_area / 2, with->by_area / 2};
    if (with->by_shared != 0)
        add_shares_within(with->other, a, b, with->by_shared, shares);
    for (int end = 0; end < 2; end++) {
        gradients[end ? to : from].x += shares[end] * (b.y - a.y);
        gradients[end ? to : from].y -= shares[end] * (b.x - a.x);
    }
}

RT_FN void pull_hull(const pair *own, const hull *around, const factors *with, rt_vertex *gradients)
{
    for (int i = 0; i < around->count; i++)
        pull_edge(own, around->sources[i], around->sources[rt_next_vertex(i, around->count)], with,
                  gradients);
}

RT_FN void pull_pair(const convex_giou_call *p, const pair *own, rt_vertex *gradients)
{
    const rt_real per_covered = ratio(1, own->covered), per_enclosed = ratio(1, own->enclosed);
    const rt_real by_covered = per_enclosed - own->shared * per_covered * per_covered;
    factors with = {by_covered, own->shared > 0 ? per_covered - by_covered : 0, own->polygon};
    pull_hull(own, &own->inner, &with, gradients);

    with.other = rt_polygon_of(own->inner_vertices, own->inner.count);
    for (int i = 0; p->grad_polygons.view.data && i < own->polygon.count; i++) {
        const int here = p->u / 2 + i, next = p->u / 2 + rt_next_vertex(i, own->polygon.count);
        const int is_reversed = own->polygon.area < 0;
        pull_edge(own, is_reversed ? next : here, is_reversed ? here : next, &with, gradients);
    }

    with.by_area = -own->covered * per_enclosed * per_enclosed;
    with.by_shared = 0;
    pull_hull(own, &own->outer, &with, gradients);
}

RT_FN rt_real coordinate(const rt_vertex *vertices, int column)
{
    return column % 2 ? vertices[column / 2].y : vertices[column / 2].x;
}

RT_ITEM_STEP(pull)
{
    const int index = rt_split(&item, p->n);
    pair own;
    rt_vertex gradients[MOST_HULL_POINTS] = {{0, 0}};
    rt_real grad = RT_NAN;
    if (measure_pair(p, item, index, &own)) {
        pull_pair(p, &own, gradients);
        grad = rt_get(&p->grad_giou, item, index, 0, 0);
    }
    for (int i = 0; p->grad_points.view.data && i < p->u; i++)
        rt_set(&p->grad_points, item, index, i, 0, grad * coordinate(gradients, i));
    for (int i = 0; p->grad_polygons.view.data && i < p->v; i++)
        rt_set(&p->grad_polygons, item, index, i, 0, grad * coordinate(gradients, p->u + i));
}
