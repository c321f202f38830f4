/* CARAFE. A thread gathers a run of channels for one pixel, in both directions; or one weight's
 * gradient. Neighbouring threads have neighbouring pixels. */
#include "kernels/generated/carafe.h"

#include "kernels/base/steps.h"
#include "kernels/parts/channel_runs.h"

typedef struct place {
    rt_i64 image;
    int group, y, x;
    rt_range run;
} place;

RT_FN rt_range run_of_group(const carafe_call *p, int group, int run)
{
    rt_range own = rt_run_at(run, p->c / p->groups);
    own.first += group * (p->c / p->groups);
    return own;
}

RT_FN place place_of(const carafe_call *p, rt_i64 item, int height, int width)
{
    place own;
    own.x = rt_split(&item, width);
    own.y = rt_split(&item, height);
    const int run = rt_split(&item, rt_runs_of(p->c / p->groups));
    own.group = rt_split(&item, p->groups);
    own.run = run_of_group(p, own.group, run);
    own.image = item;
    return own;
}

/* The pixels of the input whose windows have `pixel`, which are also those in its window. */
RT_FN rt_range around(const carafe_call *p, int pixel, int size)
{
    const int reach = p->kernel_size / 2, before = rt_min(pixel, reach);
    const rt_range pixels = {pixel - before, before + 1 + rt_min(size - 1 - pixel, reach)};
    return pixels;
}

/* The channel of the weights for a pixel that lies so far from the window's centre. */
RT_FN int tap_at(const carafe_call *p, int group, int down, int right)
{
    const int size = p->kernel_size;
    return (group * size + down + size / 2) * size + right + size / 2;
}

RT_ITEM_STEP(blend)
{
    const place own = place_of(p, item, p->height, p->width);
    const int y = own.y / p->scale_factor, x = own.x / p->scale_factor;
    const rt_range rows = around(p, y, p->h), columns = around(p, x, p->w);
    rt_real sums[RT_RUN] = {0};
    for (int i = rows.first; i < rows.first + rows.count; i++) {
        RT_NO_UNROLL
        for (int j = columns.first; j < columns.first + columns.count; j++) {
            const int tap = tap_at(p, own.group, i - y, j - x);
            rt_add_run(&p->input.view, own.image, own.run, i, j,
                       rt_get(&p->weights, own.image, tap, own.y, own.x), sums);
        }
    }
    rt_store_run(&p->output.view, own.image, own.run, own.y, own.x, sums);
}

RT_ITEM_STEP(pull_input)
{
    if (!p->grad_input.view.data)
        return;
    const place own = place_of(p, item, p->h, p->w);
    const rt_range rows = around(p, own.y, p->h), columns = around(p, own.x, p->w);
    const int scale = p->scale_factor;
    rt_real sums[RT_RUN] = {0};
    for (int y = rows.first * scale; y < (rows.first + rows.count) * scale; y++) {
        for (int j = columns.first; j < columns.first + columns.count; j++) {
            const int tap = tap_at(p, own.group, own.y - y / scale, own.x - j);
            RT_NO_UNROLL
            for (int x = j * scale; x < (j + 1) * scale; x++)
                rt_add_run(&p->grad_output.view, own.image, own.run, y, x,
                           rt_get(&p->weights, own.image, tap, y, x), sums);
        }
    }
    rt_store_run(&p->grad_input.view, own.image, own.run, own.y, own.x, sums);
}

RT_ITEM_STEP(pull_weights)
{
    if (!p->grad_weights.view.data)
        return;
    /* A row's taps go together, while its gradient is in the cache. */
    const int x = rt_split(&item, p->width), tap = rt_split(&item, p->t);
    const int y = rt_split(&item, p->height), size = p->kernel_size;
    const int i = y / p->scale_factor + tap / size % size - size / 2;
    const int j = x / p->scale_factor + tap % size - size / 2;
    const int runs = i >= 0 && i < p->h && j >= 0 && j < p->w ? rt_runs_of(p->c / p->groups) : 0;
    rt_real sum = 0;
    RT_NO_UNROLL
    for (int run = 0; run < runs; run++) {
        const rt_range channels = run_of_group(p, tap / size / size, run);
        rt_real grads[RT_RUN], values[RT_RUN];
        rt_load_run(&p->grad_output.view, item, channels, y, x, grads);
        rt_load_run(&p->input.view, item, channels, i, j, values);
        sum += rt_dot_of_runs(grads, values);
    }
    rt_set(&p->grad_weights, item, tap, y, x, sum);
}
