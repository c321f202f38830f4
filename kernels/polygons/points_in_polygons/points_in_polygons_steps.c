/* Points in polygons: a thread takes a pair. With `aligned`, m is 0. */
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

RT_ITEM_STEP(decide)
{
    const int column = rt_split(&item, p->m + p->aligned), row = rt_split(&item, p->n);
    ((char *)p->inside.view.data)[rt_offset(&p->inside.view, item, row, column, 0)] =
        (char)(p->v > 0 && is_inside(rt_load_vertex(&p->points.view, item, row, 0),
                                     &p->polygons.view, item, p->aligned ? row : column, p->v / 2));
}
