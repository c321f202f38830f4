/* Voxel query. A warp takes a query, and goes through the cells around it in their order. */
#include "kernels/generated/voxel_query.h"

#include "kernels/points/xyz.h"

/* The part of an axis that is within reach. */
RT_FN rt_range cells_around(const voxel_query_call *p, rt_i64 query, int column, int reach,
                            int size)
{
    const rt_i64 centre = rt_get_integer(&p->cells, query, column, 0);
    rt_range range = {0, 0};
    if (centre >= -reach && centre < size + reach) {
        range.first = rt_max((int)centre - reach, 0);
        range.count = rt_min((int)centre + reach + 1, size) - range.first;
    }
    return range;
}

/* Floats divide so few cells exactly, and faster than integers. */
RT_FN int take_digit(int *number, rt_range range, float reciprocal)
{
    const int whole = *number;
    *number = (int)(((float)whole + 0.5f) * reciprocal);
    return range.first + whole - *number * range.count;
}

RT_FN rt_xyz place_of(const rt_operand *points, rt_i64 row)
{
    rt_real at[3];
    rt_load_reals(&points->view, row * points->view.stride[0], points->view.stride[1], 3, at);
    const rt_xyz place = {at[0], at[1], at[2], 0};
    return place;
}

RT_WARP_STEP(search)
{
    const rt_i64 grid = rt_get_integer(&p->cells, item, 0, 0);
    const rt_range zs = cells_around(p, item, 1, p->reach_z, p->d),
                   ys = cells_around(p, item, 2, p->reach_y, p->h),
                   xs = cells_around(p, item, 3, p->reach_x, p->w);
    const int count = grid >= 0 && grid < p->g ? zs.count * ys.count * xs.count : 0;
    const float per_x = 1 / (float)rt_max(xs.count, 1), per_y = 1 / (float)rt_max(ys.count, 1);
    const rt_real radius = p->radius < RT_REAL_MAX ? (rt_real)p->radius : RT_REAL_MAX;
    const rt_real limit = rt_lesser(rt_mul(radius, radius), RT_REAL_MAX);
    const rt_xyz query = place_of(&p->queries, item);
    int found = 0;
    for (int first = 0; first < count && found < p->k; first += RT_LANES) {
        int rest = rt_min(first + rt_lane(), count - 1);
        const int x = take_digit(&rest, xs, per_x), y = take_digit(&rest, ys, per_y);
        const rt_i64 point =
            rt_load_integer(&p->grid.view, rt_offset(&p->grid.view, grid, zs.first + rest, y, x));
        const int is_hit = first + rt_lane() < count && point >= 0 && point < p->n &&
                           rt_squared_distance(place_of(&p->points, point), query) <= limit;
        const rt_u32 hits = rt_vote(is_hit);
        const int slot = found + rt_votes_below(hits);
        if (is_hit && slot < p->k)
            rt_set_integer(&p->indices, item, slot, (int)point);
        found += rt_count_votes(hits);
    }
    rt_lanes_wait();
    const int padding = found ? (int)rt_get_integer(&p->indices, item, 0, 0) : -1;
    for (int slot = found + rt_lane(); slot < p->k; slot += RT_LANES)
        rt_set_integer(&p->indices, item, slot, padding);
}
