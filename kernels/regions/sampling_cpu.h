/* The frame's host version. */
#ifndef SAMPLING_CPU_H
#define SAMPLING_CPU_H

#include <stdlib.h>

#include "kernels/parts/packing_cpu.h"
#include "kernels/regions/sample.h"

/* A sample is placed once for this many channels, whose windows stay in the cache. */
enum { CHANNEL_GROUP = 32 };

static void pool_bin(const sampling_params *p, bin_place bin, rt_range channels)
{
    const bin_plan plan = plan_bin(p, bin);
    rt_real sums[CHANNEL_GROUP] = {0};
    for (int i = 0; plan.samples.image >= 0 && i < plan.samples.count[RT_Y]; i++) {
        for (int j = 0; j < plan.samples.count[RT_X]; j++) {
            const placed_sample sample = place_sample(p, &p->input.view, &plan, i, j);
            for (int c = 0; c < channels.count; c++)
                sums[c] += read_sample(p, &sample, channels.first + c);
        }
    }
    for (int c = 0; c < channels.count; c++)
        *pooled_element(p, bin, channels.first + c) = rt_narrow(sums[c]);
}

static void scatter_sample(const sampling_params *p, placed_sample sample, rt_range channels,
                           const rt_real *grad)
{
    for (int pixel = 0; pixel < 4; pixel++) {
        if (sample.weights[pixel] == 0)
            continue;
        rt_real *sums =
            (rt_real *)p->sums.data + (sample.corner + offset_from_corner(&p->sums, pixel));
        for (int c = 0; c < channels.count; c++)
            sums[(channels.first + c) * p->channel_step] += sample.weights[pixel] * grad[c];
    }
}

static void scatter_bin(const sampling_params *p, bin_place bin, rt_range channels)
{
    const bin_plan plan = plan_bin(p, bin);
    rt_real grad[CHANNEL_GROUP];
    for (int c = 0; c < channels.count; c++)
        grad[c] = rt_widen(*pooled_element(p, bin, channels.first + c));
    for (int i = 0; plan.samples.image >= 0 && i < plan.samples.count[RT_Y]; i++)
        for (int j = 0; j < plan.samples.count[RT_X]; j++)
            scatter_sample(p, place_sample(p, &p->sums, &plan, i, j), channels, grad);
}

static void for_each_bin(const sampling_params *p,
                         void (*visit)(const sampling_params *, bin_place, rt_range))
{
    const int size = p->pooled.segment, columns = pooled_size(p, RT_X);
    for (int section = 0; section < p->sections; section++) {
        for (int first = 0; first < size; first += CHANNEL_GROUP) {
            const rt_range channels = {section * size + first, rt_min(size - first, CHANNEL_GROUP)};
            for (int roi = 0; roi < p->pooled.tensor.shape[0]; roi++)
                for (int bin = 0; bin < pooled_size(p, RT_Y) * columns; bin++)
                    visit(p, (bin_place){roi, section, {bin / columns, bin % columns}}, channels);
        }
    }
}

static int scatter_on_host(sampling_params p)
{
    rt_packing *target = &p.grad_input;
    rt_real *sums = calloc((size_t)rt_packed_elements(target), sizeof *sums);
    if (!sums)
        return 0;
    target->packed = sums;
    p.sums = rt_packed_view(target);
    for_each_bin(&p, scatter_bin);
    rt_unpack_on_host(target);
    free(sums);
    return 1;
}

int SAMPLING_ON_HOST(const sampling_params *p, int is_backward)
{
    if (!is_backward) {
        for_each_bin(p, pool_bin);
        return 1;
    }
#ifdef SAMPLING_HAS_SHIFTS
    for (rt_i64 index = 0; p->grad_shifts.data && index < shift_cell_count(p); index++) {
        rt_real gradient[2] = {0, 0};
        add_cell_slopes(p, shift_cell_at(p, index), (channel_share){0, 1}, gradient);
        store_cell_slopes(p, shift_cell_at(p, index), gradient);
    }
#endif
    return !p->grad_input.tensor.view.data || scatter_on_host(*p);
}

#endif
