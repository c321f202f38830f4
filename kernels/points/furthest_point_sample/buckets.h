/* Cuts a cloud into buckets of points that lie near each other. A block does it, by a counting sort
 * over the cells of a k-d grid. The order within a cell may vary, and changes no result. */
#ifndef BUCKETS_H
#define BUCKETS_H

#include "kernels/base/atomics.h"
#include "kernels/points/xyz.h"

enum { LEVELS = 12, CELLS = 1 << LEVELS };

typedef struct bounds {
    rt_xyz low, high;
} bounds;

/* The others have a gap of minus infinity. */
RT_FN int may_be_taken(rt_xyz point)
{
    return point.gap > 0;
}

RT_FN bounds no_bounds(void)
{
    const bounds none = {{RT_INFINITY, RT_INFINITY, RT_INFINITY, 0},
                         {-RT_INFINITY, -RT_INFINITY, -RT_INFINITY, 0}};
    return none;
}

RT_FN bounds widened(bounds box, rt_xyz point)
{
    const bounds wider = {{rt_lesser(box.low.x, point.x), rt_lesser(box.low.y, point.y),
                           rt_lesser(box.low.z, point.z), 0},
                          {rt_greater(box.high.x, point.x), rt_greater(box.high.y, point.y),
                           rt_greater(box.high.z, point.z), 0}};
    return wider;
}

/* Rounding keeps order, so no point within the bounds comes out nearer than this. */
RT_FN rt_real distance_from_bounds(bounds box, rt_xyz point)
{
    const rt_xyz nearest = {rt_lesser(rt_greater(point.x, box.low.x), box.high.x),
                            rt_lesser(rt_greater(point.y, box.low.y), box.high.y),
                            rt_lesser(rt_greater(point.z, box.low.z), box.high.z), 0};
    return rt_squared_distance(nearest, point);
}

RT_FN void join_over_block(rt_real *low, rt_real *high)
{
    *low = (rt_real)-rt_block_greatest(-*low);
    *high = (rt_real)rt_block_greatest(*high);
}

/* Keeps the half that has `value`, and returns which that is. */
RT_FN int halve(rt_real *low, rt_real *side, rt_real value)
{
    *side /= 2;
    const int is_upper = value >= *low + *side;
    *low += is_upper ? *side : 0;
    return is_upper;
}

/* Each level halves the longest side, so a flat cloud spends none on its height. */
RT_FN int cell_of(bounds box, rt_xyz point)
{
    rt_real x = box.high.x - box.low.x, y = box.high.y - box.low.y, z = box.high.z - box.low.z;
    int cell = 0;
    RT_NO_UNROLL
    for (int level = 0; level < LEVELS; level++)
        cell = 2 * cell + (x >= y && x >= z ? halve(&box.low.x, &x, point.x)
                           : y >= z         ? halve(&box.low.y, &y, point.y)
                                            : halve(&box.low.z, &z, point.z));
    return cell;
}

/* Sorts the points that may be taken, and notes where each came from. Returns their number. */
RT_FN int sort_by_cell(const rt_xyz *points, int count, rt_xyz *sorted, int *origins)
{
    enum { OWN_CELLS = CELLS / RT_MEMBERS };
    RT_SHARED rt_atomic places[CELLS];
    RT_SHARE (cell, CELLS)
        rt_poke(places + cell, 0);
    bounds box = no_bounds();
    RT_SHARE (i, count)
        box = may_be_taken(points[i]) ? widened(box, points[i]) : box;
    join_over_block(&box.low.x, &box.high.x);
    join_over_block(&box.low.y, &box.high.y);
    join_over_block(&box.low.z, &box.high.z);
    RT_SHARE (i, count)
        if (may_be_taken(points[i]))
            rt_increase(places + cell_of(box, points[i]), 1);
    rt_block_wait();

    rt_atomic *own = places + rt_member() * OWN_CELLS;
    int sum = 0, total;
    for (int cell = 0; cell < OWN_CELLS; cell++)
        sum += rt_peek(own + cell);
    for (int cell = 0, place = rt_block_before(sum, &total); cell < OWN_CELLS; cell++) {
        const int size = rt_peek(own + cell);
        rt_poke(own + cell, place);
        place += size;
    }
    rt_block_wait();
    RT_SHARE (i, count) {
        if (may_be_taken(points[i])) {
            const int place = (int)rt_increase(places + cell_of(box, points[i]), 1);
            sorted[place] = points[i];
            origins[place] = i;
        }
    }
    rt_block_wait();
    return total;
}

#endif
