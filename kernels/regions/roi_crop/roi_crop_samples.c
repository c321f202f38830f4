/* RoI crop's samples: one for each output, where the grid says. The grid is the frame's shifts. */
#include "kernels/regions/bin_samples.h"

#define SAMPLING_HAS_ONE_SAMPLE
#define SAMPLING_HAS_SHIFTS

typedef struct bin_plan {
    bin_samples samples;
    rt_real position[2];
} bin_plan;

RT_FN int shift_cell(const sampling_params *p, int axis, int bin)
{
    (void)p, (void)axis;
    return bin;
}

RT_FN bin_plan plan_bin(const sampling_params *p, bin_place bin)
{
    const int image = (int)bin.roi / p->rois_per_image;
    bin_plan plan;
    plan.samples = one_sample_in(image < p->input.shape[0] ? image : -1);
    RT_UNROLL
    for (int axis = RT_Y; axis <= RT_X; axis++) {
        const rt_view *grid = &p->shifts.view;
        const rt_real gain = (rt_real)(map_size(p, axis) - 1) / 2;
        plan.position[axis] = rt_mul(rt_load_real(grid, shift_offset(grid, bin, axis)) + 1, gain);
        plan.samples.shift_gain[axis] = gain;
    }
    return plan;
}

RT_FN rt_pixel_pair pixels_of(const sampling_params *p, const bin_plan *plan, int axis, int i,
                              int j, rt_quantity wanted)
{
    (void)i, (void)j;
    return rt_zero_padded_pair(plan->position[axis], map_size(p, axis), wanted);
}

#define SAMPLING_ON_HOST roi_crop_cpu
#include "kernels/regions/sampling.h"
