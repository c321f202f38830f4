/* Voxelization: its grid, and the order of its steps. */
#include <float.h>
#include <math.h>

#include "kernels/points/sorting_call.h"
#include "kernels/points/voxelize/voxel_params.h"

static float as_float(double value)
{
    return (float)fmax(fmin(value, FLT_MAX), -FLT_MAX);
}

static void expect_grid(rt_check *check, voxel_params *p)
{
    double cells = 1;
    for (int axis = 0; axis < 3 && !check->status; axis++) {
        const double low = p->call.low[axis], high = p->call.high[axis];
        const double size = p->call.voxel_size[axis];
        const double extent = roundf((as_float(high) - as_float(low)) / as_float(size));
        cells *= extent;
        rt_expect(check, extent >= 1, "from %g to %g there is no room for a voxel of %g along %c",
                  low, high, size, "xyz"[axis]);
        rt_expect(check, cells < INT32_MAX,
                  "the grid has %g cells or more, but must have under 2^31", cells);
        p->grid[axis] = check->status ? 0 : (int)extent;
    }
    p->cells = check->status ? 0 : (int)cells;
}

rtdet_status rt_voxelize(rt_check *check, const voxelize_call *call)
{
    RT_USE_SORT_STEPS(voxelize);
    RT_USE_STEP(voxelize, locate);
    RT_USE_STEP(voxelize, mark_firsts);
    RT_USE_STEP(voxelize, count_firsts);
    RT_USE_STEP(voxelize, sum_firsts);
    RT_USE_STEP(voxelize, number_firsts);
    RT_USE_STEP(voxelize, describe);
    RT_USE_STEP(voxelize, fill);
    voxel_params p = {.call = *call};
    expect_grid(check, &p);
    /* With no voxels wanted, the points' cells need no sort. */
    const int sorted = call->max_voxels > 0 ? call->n : 0;
    size_t size = 0;
    const rt_sort_layout layout = rt_reserve_sort(&size, sorted);
    const rt_i64 tiles = rt_ceil_div(sorted, RT_SORT_TILE), each = sizeof(int);
    const rt_i64 of_points = rt_reserve(&size, sorted * each);
    const rt_i64 of_tiles = rt_reserve(&size, (tiles + 1) * each);
    const rt_i64 starts = rt_reserve(&size, rt_min(call->max_voxels, sorted) * each);
    if (!rt_is_ready(check, size))
        return check->status;

    rt_steps steps = RT_BEGIN_STEPS(voxelize, check, size, call->points.view.type == RT_F64);
    rt_i64 *params = &p.call.items;
    p.sorting = rt_start_sort(&steps, layout);
    p.of_points = rt_in_workspace(&steps, of_points);
    p.of_tiles = rt_in_workspace(&steps, of_tiles);
    p.starts = rt_in_workspace(&steps, starts);
    rt_run_step(&steps, locate_step, call->n, params);
    rt_sort(&steps, sort_steps, &p.sorting, p.cells, params);
    rt_run_step(&steps, mark_firsts_step, sorted, params);
    rt_run_step(&steps, count_firsts_step, tiles, params);
    rt_run_step(&steps, sum_firsts_step, call->max_voxels > 0 || call->count.is_given, params);
    rt_run_step(&steps, number_firsts_step, tiles, params);
    rt_run_step(&steps, describe_step, rt_max(call->max_voxels, call->owners.is_given * sorted),
                params);
    rt_run_step(&steps, fill_step, call->voxels.elements, params);
    return rt_end_steps(&steps);
}
