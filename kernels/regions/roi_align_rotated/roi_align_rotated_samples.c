/* Rotated RoIAlign's samples: those of RoIAlign, laid out in the box's own frame. */
#include "kernels/parts/angle.h"
#include "kernels/regions/bin_samples.h"

typedef struct bin_plan {
    bin_samples samples;
    rt_real centre[2];
    rt_rotation turn;
    rt_real first[2], step[2]; /* of the samples that can reach the map, in the box's frame */
} bin_plan;

/* The map's centre lies at `middle` along the box's axis, and its corners within `reach` of that.
 */
RT_FN void plan_axis(const sampling_params *p, bin_place bin, int which, rt_real size,
                     rt_real middle, rt_real reach, bin_plan *plan)
{
    const rt_real least = p->is_aligned ? -RT_REAL_MAX : 1,
                  extent = rt_mul(size, (rt_real)p->scale);
    const rt_real start = -rt_greater(extent, least) / 2;
    roi_axis axis = roi_make_axis(start - (middle - reach), extent, least, pooled_size(p, which),
                                  p->sampling_ratio, 1);
    roi_samples near = {0, 0};
    if (axis.samples > 0 && rt_is_finite(axis.start))
        near = roi_samples_near(axis, bin.at[which], 0, (int)(2 * reach) + 1);
    axis.start = start;
    plan->step[which] = near.count ? axis.bin_size / axis.samples : 0;
    plan->first[which] =
        roi_bin_start(axis, bin.at[which]) + (near.first + (rt_real)0.5) * plan->step[which];
    plan->samples.count[which] = near.count;
    plan->samples.share /= near.count ? axis.samples : 1;
}

RT_FN bin_plan plan_bin(const sampling_params *p, bin_place bin)
{
    rt_real box[5];
    rt_load_numbers(&p->rois, bin.roi * p->rois.stride[0] + p->rois.stride[1], p->rois.stride[1], 5,
                    box);
    const rt_real shift = p->is_aligned ? 0.5f : 0.0f;
    bin_plan plan;
    plan.samples = one_sample_in(roi_image(&p->rois, bin.roi, p->input.shape[0]));
    plan.centre[RT_X] = rt_mul(box[0], (rt_real)p->scale) - shift;
    plan.centre[RT_Y] = rt_mul(box[1], (rt_real)p->scale) - shift;
    plan.turn = rt_rotation_of(box[4], p->quarter_turn);

    const rt_real cos = plan.turn.cos, sin = plan.turn.sin;
    const rt_real half_width = (rt_real)(map_size(p, RT_X) + 1) / 2,
                  half_height = (rt_real)(map_size(p, RT_Y) + 1) / 2;
    const rt_real x = half_width - 1 - plan.centre[RT_X], y = half_height - 1 - plan.centre[RT_Y];
    plan_axis(p, bin, RT_X, box[2], x * cos - y * sin,
              half_width * rt_abs(cos) + half_height * rt_abs(sin), &plan);
    plan_axis(p, bin, RT_Y, box[3], x * sin + y * cos,
              half_width * rt_abs(sin) + half_height * rt_abs(cos), &plan);
    return plan;
}

RT_FN rt_pixel_pair pixels_of(const sampling_params *p, const bin_plan *plan, int axis, int i,
                              int j, rt_quantity wanted)
{
    const rt_real v = plan->first[RT_Y] + (rt_real)i * plan->step[RT_Y];
    const rt_real u = plan->first[RT_X] + (rt_real)j * plan->step[RT_X];
    const rt_real cos = plan->turn.cos, sin = plan->turn.sin;
    return rt_clamped_pair(plan->centre[axis] +
                               (axis == RT_X ? u * cos + v * sin : v * cos - u * sin),
                           map_size(p, axis), wanted);
}

#define SAMPLING_ON_HOST roi_align_rotated_cpu
#include "kernels/regions/sampling.h"
