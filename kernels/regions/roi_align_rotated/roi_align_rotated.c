/* Rotated RoIAlign: describes the call to the sampling frame. */
#include "kernels/generated/roi_align_rotated.h"

#include "kernels/parts/angle_call.h"
#include "kernels/regions/sampling_call.h"

static sampling_call describe(rt_check *check, const roi_align_rotated_call *call)
{
    (void)check;
    return (sampling_call){SAMPLING_TENSORS_OF(call),
                           .params = {.rois = call->rois.view,
                                      .scale = call->spatial_scale,
                                      .sampling_ratio = call->sampling_ratio,
                                      .is_aligned = call->aligned,
                                      .quarter_turn = rt_quarter_turn(call->angle)}};
}

SAMPLING_OPERATOR(roi_align_rotated, describe)
