// The frame's gradient of the shifts. A warp takes one cell of them, with its lanes across the
// channels.
#ifndef SAMPLING_SHIFTS_CUH
#define SAMPLING_SHIFTS_CUH

#include "kernels/parts/pack.cuh"
#include "kernels/regions/sample.h"

RT_KERNEL(differentiate, SAMPLING_THREADS, 2, const sampling_params p)
{
    const rt_i64 index = rt_thread_index() / RT_WARP;
    if (index >= shift_cell_count(&p))
        return;
    const bin_place cell = shift_cell_at(&p, index);
    rt_real gradient[2] = {0, 0};
    add_cell_slopes(&p, cell, {rt_lane(), RT_WARP}, gradient);
    gradient[RT_Y] = rt_team_sum(gradient[RT_Y], RT_WARP);
    gradient[RT_X] = rt_team_sum(gradient[RT_X], RT_WARP);
    if (rt_lane() == 0)
        store_cell_slopes(&p, cell, gradient);
}

#endif
