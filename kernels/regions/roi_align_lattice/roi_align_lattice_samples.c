/* The lattice RoIAlign's samples: one for each output, from the RoI's start to its end. */
#include "kernels/regions/bin_samples.h"

#define SAMPLING_HAS_ONE_SAMPLE

typedef struct bin_plan {
    bin_samples samples;
    rt_real position[2];
} bin_plan;

RT_FN bin_plan plan_bin(const sampling_params *p, bin_place bin)
{
    bin_plan plan;
    plan.samples = one_sample_in(roi_image(&p->rois, bin.roi, p->input.shape[0]));
    RT_UNROLL
    for (int axis = RT_Y; axis <= RT_X; axis++) {
        const rt_real start = rt_mul(roi_corner(&p->rois, bin.roi, axis, 0), (rt_real)p->scale);
        const rt_real end = rt_mul(roi_corner(&p->rois, bin.roi, axis, 1), (rt_real)p->scale);
        const rt_real step =
            rt_greater(end - start + 1, 0) / (rt_real)rt_max(pooled_size(p, axis) - 1, 1);
        plan.position[axis] = rt_mul((rt_real)bin.at[axis], step) + start;
        if (!rt_is_finite(end - start))
            plan.samples.image = -1;
    }
    return plan;
}

/* Past the last pixel it extrapolates, as the models that were trained with it expect. */
RT_FN rt_pixel_pair pixels_of(const sampling_params *p, const bin_plan *plan, int axis, int i,
                              int j, rt_quantity wanted)
{
    (void)i, (void)j;
    const rt_real position = plan->position[axis];
    const int size = map_size(p, axis);
    if (!(position >= 0 && position < (rt_real)size))
        return rt_no_pixels();
    const int low = rt_min((int)position, size - 2);
    return size == 1 ? rt_pair_at(0, 0, wanted) : rt_pair_at(low, position - (rt_real)low, wanted);
}

#define SAMPLING_ON_HOST roi_align_lattice_cpu
#include "kernels/regions/sampling.h"
