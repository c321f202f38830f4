/* Adjacent channels of one pixel, which a thread takes together to share its weights among them. */
#ifndef RT_CHANNEL_RUNS_H
#define RT_CHANNEL_RUNS_H

#include "kernels/base/real.h"

#define RT_RUN 8 /* declarations count their items by it too */

RT_FN int rt_runs_of(int channels)
{
    return (int)rt_ceil_div(channels, RT_RUN);
}

RT_FN rt_range rt_run_at(int run, int channels)
{
    const rt_range range = {run * RT_RUN, rt_min(channels - run * RT_RUN, RT_RUN)};
    return range;
}

/* From a tensor [items, channels, rows, columns]. Past the run's end the values are 0. */
RT_FN void rt_load_run(const rt_view *view, rt_i64 item, rt_range run, int y, int x,
                       rt_real *values)
{
    const rt_i64 at = rt_offset(view, item, run.first, y, x);
    if (run.count == RT_RUN) {
        rt_load_reals(view, at, view->stride[1], RT_RUN, values);
        return;
    }
    RT_UNROLL
    for (int i = 0; i < RT_RUN; i++)
        values[i] = i < run.count ? rt_load_real(view, at + i * view->stride[1]) : 0;
}

RT_FN void rt_add_run(const rt_view *view, rt_i64 item, rt_range run, int y, int x, rt_real weight,
                      rt_real *sums)
{
    rt_real values[RT_RUN];
    rt_load_run(view, item, run, y, x, values);
    RT_UNROLL
    for (int i = 0; i < RT_RUN; i++)
        sums[i] += weight * values[i];
}

RT_FN rt_real rt_dot_of_runs(const rt_real *a, const rt_real *b)
{
    rt_real sum = 0;
    RT_UNROLL
    for (int i = 0; i < RT_RUN; i++)
        sum += a[i] * b[i];
    return sum;
}

RT_FN void rt_store_run(const rt_view *view, rt_i64 item, rt_range run, int y, int x,
                        const rt_real *values)
{
    RT_UNROLL
    for (int i = 0; i < RT_RUN; i++)
        if (i < run.count)
            rt_store_real(view, rt_offset(view, item, run.first + i, y, x), values[i]);
}

#endif
