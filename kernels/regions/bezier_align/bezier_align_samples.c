/* Bezier align's samples: those of RoIAlign, in bins that follow two curves. */
#include "kernels/regions/bin_samples.h"

typedef struct bin_plan {
    bin_samples samples;
    rt_real first[2], step[2]; /* of the samples that can reach the map */
} bin_plan;

RT_FN rt_real on_curve(rt_real a, rt_real b, rt_real c, rt_real d, rt_real t)
{
    const rt_real s = 1 - t;
    return s * s * (s * a + 3 * t * b) + t * t * (3 * s * c + t * d);
}

RT_FN void plan_axis(const sampling_params *p, bin_place bin, int which, bin_plan *plan)
{
    const rt_i64 step = p->rois.stride[1];
    const rt_real scale = (rt_real)p->scale;
    rt_real at[8];
    rt_load_numbers(&p->rois, bin.roi * p->rois.stride[0] + (which == RT_X ? 1 : 2) * step,
                    2 * step, 8, at);
    const rt_real along = (rt_real)bin.at[RT_X] / (rt_real)pooled_size(p, RT_X),
                  down = (rt_real)bin.at[RT_Y] / (rt_real)pooled_size(p, RT_Y);
    const rt_real centre = ((1 - down) * on_curve(at[0], at[1], at[2], at[3], along) +
                            down * on_curve(at[7], at[6], at[5], at[4], along)) *
                               scale -
                           (p->is_aligned ? 0.5f : 0.0f);
    const rt_real extent = rt_greater(rt_abs(rt_mul(at[0], scale) - rt_mul(at[3], scale)),
                                      rt_abs(rt_mul(at[7], scale) - rt_mul(at[4], scale)));
    roi_axis axis = roi_make_axis(0, extent, p->is_aligned ? 0 : 1, pooled_size(p, which),
                                  p->sampling_ratio, map_size(p, which));
    axis.start = centre - axis.bin_size / 2;
    roi_samples near = {0, 0};
    if (axis.samples > 0 && rt_is_finite(axis.start))
        near = roi_samples_near(axis, 0, 0, axis.map_size);
    plan->step[which] = near.count ? axis.bin_size / axis.samples : 0;
    plan->first[which] = axis.start + (near.first + (rt_real)0.5) * plan->step[which];
    plan->samples.count[which] = near.count;
    plan->samples.share /= near.count ? axis.samples : 1;
}

RT_FN bin_plan plan_bin(const sampling_params *p, bin_place bin)
{
    bin_plan plan;
    plan.samples = one_sample_in(roi_image(&p->rois, bin.roi, p->input.shape[0]));
    plan_axis(p, bin, RT_X, &plan);
    plan_axis(p, bin, RT_Y, &plan);
    return plan;
}

RT_FN rt_pixel_pair pixels_of(const sampling_params *p, const bin_plan *plan, int axis, int i,
                              int j, rt_quantity wanted)
{
    return rt_clamped_pair(plan->first[axis] + (rt_real)(axis == RT_Y ? i : j) * plan->step[axis],
                           map_size(p, axis), wanted);
}

#define SAMPLING_ON_HOST bezier_align_cpu
#include "kernels/regions/sampling.h"
