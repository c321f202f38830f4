/* One sample as four pixels, and the gradient of the shifts: for GPU and host. */
#ifndef SAMPLING_SAMPLE_H
#define SAMPLING_SAMPLE_H

#include "kernels/regions/bin_samples.h"

/* Pixels of weight 0 may be off the map, and are never touched. */
typedef struct placed_sample {
    rt_i64 corner;      /* the offset of the upper left pixel, for pooled channel 0 */
    rt_real weights[4]; /* by rows; they include the sample's share */
} placed_sample;

RT_FN rt_i64 offset_from_corner(const rt_view *map, int pixel)
{
    return pixel / 2 * map->stride[2] + pixel % 2 * map->stride[3];
}

RT_FN placed_sample place_pixels(const rt_view *map, const bin_samples *samples, rt_pixel_pair y,
                                 rt_pixel_pair x)
{
    placed_sample sample;
    sample.corner = rt_offset(map, samples->image, samples->channel, y.low, x.low);
    RT_UNROLL
    for (int pixel = 0; pixel < 4; pixel++)
        sample.weights[pixel] = y.weights[pixel / 2] * x.weights[pixel % 2] * samples->share;
    return sample;
}

RT_FN placed_sample place_sample(const sampling_params *p, const rt_view *map, const bin_plan *plan,
                                 int i, int j)
{
    return place_pixels(map, &plan->samples, pixels_of(p, plan, RT_Y, i, j, RT_VALUE),
                        pixels_of(p, plan, RT_X, i, j, RT_VALUE));
}

/* `channel` is a pooled one. */
RT_FN rt_real read_sample(const sampling_params *p, const placed_sample *sample, int channel)
{
    const rt_view *map = &p->input.view;
    const rt_i64 corner = sample->corner + (rt_i64)channel * p->channel_step * map->stride[1];
    rt_real value = 0;
    RT_UNROLL
    for (int pixel = 0; pixel < 4; pixel++)
        if (sample->weights[pixel] != 0)
            value +=
                sample->weights[pixel] *
                rt_widen(((const rt_scalar *)map->data)[corner + offset_from_corner(map, pixel)]);
    return value;
}

RT_FN rt_scalar *pooled_element(const sampling_params *p, bin_place bin, int channel)
{
    const rt_view *view = &p->pooled.tensor.view;
    return (rt_scalar *)view->data + rt_offset(view, bin.roi, channel, bin.at[RT_Y], bin.at[RT_X]);
}

#ifdef SAMPLING_HAS_SHIFTS
/* The section's channels that one thread sums: every `step`th from `first` on. */
typedef struct channel_share {
    int first, step;
} channel_share;

RT_FN void add_bin_slopes(const sampling_params *p, bin_place bin, channel_share channels,
                          rt_real *gradient)
{
    const bin_plan plan = plan_bin(p, bin);
    const int first = bin.section * p->pooled.segment, end = first + p->pooled.segment;
    RT_NO_UNROLL
    for (int i = 0; plan.samples.image >= 0 && i < plan.samples.count[RT_Y]; i++) {
        RT_NO_UNROLL
        for (int j = 0; j < plan.samples.count[RT_X]; j++) {
            const placed_sample down = place_pixels(&p->input.view, &plan.samples,
                                                    pixels_of(p, &plan, RT_Y, i, j, RT_SLOPE),
                                                    pixels_of(p, &plan, RT_X, i, j, RT_VALUE));
            const placed_sample right = place_pixels(&p->input.view, &plan.samples,
                                                     pixels_of(p, &plan, RT_Y, i, j, RT_VALUE),
                                                     pixels_of(p, &plan, RT_X, i, j, RT_SLOPE));
            RT_NO_UNROLL
            for (int channel = first + channels.first; channel < end; channel += channels.step) {
                const rt_real grad = rt_widen(*pooled_element(p, bin, channel));
                gradient[RT_Y] +=
                    grad * plan.samples.shift_gain[RT_Y] * read_sample(p, &down, channel);
                gradient[RT_X] +=
                    grad * plan.samples.shift_gain[RT_X] * read_sample(p, &right, channel);
            }
        }
    }
}

/* The bins that a row or column of the shifts moves. */
RT_FN rt_range bins_of_cell(const sampling_params *p, int axis, int cell)
{
    const int bins = pooled_size(p, axis);
    rt_range range = {rt_max(cell * bins / p->shifts.shape[3 + axis] - 1, 0), 0};
    while (range.first < bins && shift_cell(p, axis, range.first) < cell)
        range.first++;
    while (range.first + range.count < bins &&
           shift_cell(p, axis, range.first + range.count) == cell)
        range.count++;
    return range;
}

RT_FN bin_place shift_cell_at(const sampling_params *p, rt_i64 index)
{
    const int columns = p->shifts.shape[4], cells = p->shifts.shape[3] * columns;
    const rt_i64 plane = index / cells, roi = plane / p->sections;
    const int within = (int)(index - plane * cells), section = (int)(plane - roi * p->sections);
    const bin_place cell = {roi, section, {within / columns, within % columns}};
    return cell;
}

RT_FN void add_cell_slopes(const sampling_params *p, bin_place cell, channel_share channels,
                           rt_real *gradient)
{
    const rt_range rows = bins_of_cell(p, RT_Y, cell.at[RT_Y]);
    const rt_range columns = bins_of_cell(p, RT_X, cell.at[RT_X]);
    RT_NO_UNROLL
    for (int bin = 0; bin < rows.count * columns.count; bin++) {
        const bin_place place = {
            cell.roi,
            cell.section,
            {rows.first + bin / columns.count, columns.first + bin % columns.count}};
        add_bin_slopes(p, place, channels, gradient);
    }
}

RT_FN void store_cell_slopes(const sampling_params *p, bin_place cell, const rt_real *gradient)
{
    rt_store_real(&p->grad_shifts, shift_offset(&p->grad_shifts, cell, RT_Y), gradient[RT_Y]);
    rt_store_real(&p->grad_shifts, shift_offset(&p->grad_shifts, cell, RT_X), gradient[RT_X]);
}
#endif

#endif
