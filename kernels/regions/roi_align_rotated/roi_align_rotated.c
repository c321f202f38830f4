/* Rotated RoIAlign: check, and hand over to the sampling frame. */
#include "rtdet/rotated.h"

#include "kernels/regions/sampling_call.h"

SAMPLING_OPERATOR(roi_align_rotated);

static rtdet_status pool(rt_check *check, rt_direction way, const rtdet_tensor *map,
                         const rtdet_tensor *rois, const rtdet_tensor *pooled,
                         const rtdet_roi_align_rotated_options *theirs)
{
    rtdet_roi_align_rotated_options options = {0};
    rt_expect_options(check, theirs, &options, sizeof options,
                      RT_END_OF(rtdet_roi_align_rotated_options, deterministic));
    roi_expect_scale(check, options.spatial_scale);
    roi_expect_sampling_ratio(check, options.sampling_ratio);
    sampling_call call = {.way = way,
                          .is_deterministic = options.deterministic != 0,
                          .params = {.scale = options.spatial_scale,
                                     .sampling_ratio = options.sampling_ratio,
                                     .is_aligned = options.aligned != 0,
                                     .quarter_turn = rt_expect_angle(check, options.angle)}};
    sampling_expect_plain(check, &call, map, rois, 6, pooled);
    return sampling_run(check, &roi_align_rotated, &call);
}

rtdet_status rtdet_roi_align_rotated_forward(const rtdet_tensor *input, const rtdet_tensor *rois,
                                             const rtdet_tensor *output,
                                             const rtdet_roi_align_rotated_options *options,
                                             const rtdet_queue *queue)
{
    return pool(RT_CALL(queue), RT_FORWARD, input, rois, output, options);
}

rtdet_status rtdet_roi_align_rotated_forward_workspace(
    const rtdet_tensor *input, const rtdet_tensor *rois, const rtdet_tensor *output,
    const rtdet_roi_align_rotated_options *options, size_t *bytes)
{
    return pool(RT_QUERY(bytes), RT_FORWARD, input, rois, output, options);
}

rtdet_status rtdet_roi_align_rotated_backward(const rtdet_tensor *grad_output,
                                              const rtdet_tensor *rois,
                                              const rtdet_tensor *grad_input,
                                              const rtdet_roi_align_rotated_options *options,
                                              const rtdet_queue *queue)
{
    return pool(RT_CALL(queue), RT_BACKWARD, grad_input, rois, grad_output, options);
}

rtdet_status rtdet_roi_align_rotated_backward_workspace(
    const rtdet_tensor *grad_output, const rtdet_tensor *rois, const rtdet_tensor *grad_input,
    const rtdet_roi_align_rotated_options *options, size_t *bytes)
{
    return pool(RT_QUERY(bytes), RT_BACKWARD, grad_input, rois, grad_output, options);
}
