/* The frame's host version. A task takes a group of channels: forward of one RoI, and backward of
 * all. */
#ifndef SAMPLING_CPU_H
#define SAMPLING_CPU_H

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
            sums[c * p->channel_step] += sample.weights[pixel] * grad[c];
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

static rt_i64 groups_in_section(const sampling_params *p)
{
    return rt_ceil_div(p->pooled.segment, CHANNEL_GROUP);
}

static rt_range channels_of_group(const sampling_params *p, rt_i64 group)
{
    const int section = (int)(group / groups_in_section(p)), size = p->pooled.segment;
    const int first = (int)(group % groups_in_section(p)) * CHANNEL_GROUP;
    return (rt_range){section * size + first, rt_min(size - first, CHANNEL_GROUP)};
}

static void for_each_bin(const sampling_params *p, rt_i64 roi, rt_range channels,
                         void (*visit)(const sampling_params *, bin_place, rt_range))
{
    for (int row = 0; row < pooled_size(p, RT_Y); row++)
        for (int column = 0; column < pooled_size(p, RT_X); column++)
            visit(p, (bin_place){roi, channels.first / p->pooled.segment, {row, column}}, channels);
}

static void pool_group(const void *job, rt_i64 index, void *scratch)
{
    (void)scratch;
    const sampling_params *p = job;
    const int rois = p->pooled.tensor.shape[0];
    for_each_bin(p, index % rois, channels_of_group(p, index / rois), pool_bin);
}

/* The part of the input's gradient that some pooled channels add to. */
static rt_packing sums_of(const sampling_params *p, rt_range channels)
{
    const rt_range inputs = {channels.first * p->channel_step, channels.count * p->channel_step};
    return rt_plan_packing(rt_channels_of(p->grad_input.tensor, inputs));
}

static void scatter_group(const void *job, rt_i64 group, void *scratch)
{
    sampling_params p = *(const sampling_params *)job;
    const rt_range channels = channels_of_group(&p, group);
    rt_packing sums = sums_of(&p, channels);
    sums.packed = memset(scratch, 0, (size_t)rt_packed_elements(&sums) * sizeof(rt_real));
    p.sums = rt_packed_view(&sums);
    for (int roi = 0; roi < p.pooled.tensor.shape[0]; roi++)
        for_each_bin(&p, roi, channels, scatter_bin);
    rt_copy_packed(&sums, 1);
}

#ifdef SAMPLING_HAS_SHIFTS
static void differentiate_cell(const void *job, rt_i64 index, void *scratch)
{
    (void)scratch;
    rt_real gradient[2] = {0, 0};
    add_cell_slopes(job, shift_cell_at(job, index), (channel_share){0, 1}, gradient);
    store_cell_slopes(job, shift_cell_at(job, index), gradient);
}
#endif

RT_HOST_VERSION(SAMPLING_ON_HOST, sampling_params)
{
    const rt_i64 groups = p->sections * groups_in_section(p);
    if (!p->is_backward)
        return rt_host_for(check, pool_group, p, groups * p->pooled.tensor.shape[0], 0);
#ifdef SAMPLING_HAS_SHIFTS
    if (p->grad_shifts.data && !rt_host_for(check, differentiate_cell, p, shift_cell_count(p), 0))
        return 0;
#endif
    if (!p->grad_input.tensor.view.data)
        return 1;
    const rt_packing largest = sums_of(p, channels_of_group(p, 0));
    return rt_host_for(check, scatter_group, p, groups,
                       (size_t)rt_packed_elements(&largest) * sizeof(rt_real));
}

#endif
