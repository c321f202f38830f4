/* Bezier align: describes the call to the sampling frame. */
#include "kernels/generated/bezier_align.h"

#include "kernels/regions/sampling_call.h"

static sampling_call describe(rt_check *check, const bezier_align_call *call)
{
    (void)check;
    return (sampling_call){SAMPLING_TENSORS_OF(call),
                           .params = {.rois = call->rois.view,
                                      .scale = call->spatial_scale,
                                      .sampling_ratio = call->sampling_ratio,
                                      .is_aligned = call->aligned}};
}

SAMPLING_OPERATOR(bezier_align, describe)
