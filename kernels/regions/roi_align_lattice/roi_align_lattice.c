/* The lattice RoIAlign: describes the call to the sampling frame. */
#include "kernels/generated/roi_align_lattice.h"

#include "kernels/regions/sampling_call.h"

static sampling_call describe(rt_check *check, const roi_align_lattice_call *call)
{
    (void)check;
    return (sampling_call){SAMPLING_TENSORS_OF(call), .params = {.rois = call->rois.view,
                                                                 .scale = call->spatial_scale,
                                                                 .sampling_ratio = 1,
                                                                 .has_one_sample = 1}};
}

SAMPLING_OPERATOR(roi_align_lattice, describe)
