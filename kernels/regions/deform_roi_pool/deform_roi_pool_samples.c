/* Where the samples of the two deformable RoI poolings lie. */
#include "kernels/regions/bin_samples.h"

#define SAMPLING_HAS_SHIFTS

/* A bin, already shifted, is bin 0 of its own axes. */
typedef struct bin_plan {
    bin_samples samples;
    roi_axis axes[2];
    rt_real first_sample[2];
} bin_plan;

RT_FN int is_position_sensitive(const sampling_params *p)
{
    return p->group_size > 0;
}

/* Rounded as the original's floats are, which now and then moves a bin to the cell before. */
RT_FN int shift_cell(const sampling_params *p, int axis, int bin)
{
    if (!is_position_sensitive(p))
        return bin;
    return (int)rt_mul((rt_real)bin / (rt_real)pooled_size(p, axis),
                       (rt_real)p->shifts.shape[3 + axis]);
}

RT_FN rt_real position_of(const sampling_params *p, roi_axis axis, rt_real sample)
{
    if (is_position_sensitive(p))
        return axis.start + rt_mul(sample, axis.bin_size / axis.samples);
    return roi_sample_position(axis, 0, sample);
}

RT_FN int counts_in_mean(rt_real position, int size)
{
    return position >= (rt_real)-0.5 && position <= (rt_real)size - (rt_real)0.5;
}

RT_FN void plan_axis(const sampling_params *p, bin_place bin, int which, rt_real shift,
                     bin_plan *plan)
{
    const int is_rounded = is_position_sensitive(p);
    const rt_real from = roi_corner(&p->rois, bin.roi, which, 0),
                  to = roi_corner(&p->rois, bin.roi, which, 1);
    const rt_real scale = (rt_real)p->scale, half = (rt_real)0.5;
    const rt_real start = rt_mul(is_rounded ? rt_round(from) : from, scale) - half;
    const rt_real extent = rt_mul(is_rounded ? rt_round(to) + 1 : to, scale) - half - start;
    const rt_real least_extent = is_rounded ? (rt_real)0.1 : -RT_REAL_MAX;
    const rt_real gain = rt_mul((rt_real)p->shift_scale, rt_greater(extent, least_extent));
    roi_axis axis = roi_make_axis(start, extent, least_extent, pooled_size(p, which),
                                  p->sampling_ratio, map_size(p, which));
    axis.start = roi_bin_start(axis, bin.at[which]) + rt_mul(gain, shift);

    roi_samples near = {0, 0};
    rt_real counted = is_rounded ? 0 : axis.samples;
    if (axis.samples > 0 && rt_is_finite(axis.start)) {
        near.count = p->sampling_ratio;
        if (!is_rounded)
            near = roi_samples_near(axis, 0, 0, axis.map_size);
        RT_NO_UNROLL
        for (int i = 0; is_rounded && i < near.count; i++)
            counted += (rt_real)counts_in_mean(position_of(p, axis, (rt_real)i), axis.map_size);
    }
    plan->axes[which] = axis;
    plan->first_sample[which] = near.first;
    plan->samples.count[which] = counted > 0 ? near.count : 0;
    plan->samples.share /= counted > 0 ? counted : 1;
    plan->samples.shift_gain[which] = gain;
}

RT_FN bin_plan plan_bin(const sampling_params *p, bin_place bin)
{
    const rt_view *shifts = &p->shifts.view;
    const bin_place cell = {bin.roi,
                            bin.section,
                            {shift_cell(p, RT_Y, bin.at[RT_Y]), shift_cell(p, RT_X, bin.at[RT_X])}};
    bin_plan plan;
    plan.samples = one_sample_in(roi_image(&p->rois, bin.roi, p->input.shape[0]));
    RT_NO_UNROLL
    for (int axis = RT_Y; axis <= RT_X; axis++) {
        plan_axis(p, bin, axis,
                  shifts->data ? rt_load_real(shifts, shift_offset(shifts, cell, axis)) : 0, &plan);
        plan.samples.channel = plan.samples.channel * p->group_size +
                               bin.at[axis] * p->group_size / pooled_size(p, axis);
    }
    return plan;
}

RT_FN rt_pixel_pair pixels_of(const sampling_params *p, const bin_plan *plan, int axis, int i,
                              int j, rt_quantity wanted)
{
    const int size = map_size(p, axis);
    const rt_real position = position_of(
        p, plan->axes[axis], plan->first_sample[axis] + (rt_real)(axis == RT_Y ? i : j));
    /* This convention takes the slope between floor and ceiling: none at a whole number. */
    if (is_position_sensitive(p) &&
        (!counts_in_mean(position, size) || (wanted == RT_SLOPE && position == rt_floor(position))))
        return rt_no_pixels();
    return rt_clamped_pair(position, size, wanted);
}

#define SAMPLING_ON_HOST deform_roi_pool_cpu
#include "kernels/regions/sampling.h"
