/* NMS of rotated boxes. */
#include "rtdet/rotated.h"

#include "kernels/boxes/nms_call.h"

int nms_rotated_cpu_f32(const nms_params *p);
int nms_rotated_cpu_f64(const nms_params *p);

static const nms_kind rotated = {
    {"nms_rotated_f32", "nms_rotated_f64"}, {nms_rotated_cpu_f32, nms_rotated_cpu_f64}, {32, 48}};

static rtdet_status suppress(rt_check *check, const rtdet_tensor *boxes, const rtdet_tensor *scores,
                             const rtdet_tensor *labels, const rtdet_tensor *keep,
                             const rtdet_tensor *count, const rtdet_nms_rotated_options *theirs)
{
    rtdet_nms_rotated_options options = {0};
    rt_expect_options(check, theirs, &options, sizeof options,
                      RT_END_OF(rtdet_nms_rotated_options, angle));
    nms_params p = nms_expect_boxes(check, boxes, 5, options.iou_threshold, 0);
    p.quarter_turn = rt_expect_angle(check, options.angle);
    nms_expect_score_threshold(check, &p, options.use_score_threshold, options.score_threshold);
    nms_expect_scores(check, &p, scores, labels);
    nms_expect_results(check, &p, keep, count);
    const bool is_ready = rt_is_ready(check, nms_lay_out_workspace(&rotated, &p));
    return rt_blame("nms_rotated", is_ready ? nms_run(check, &rotated, &p) : check->status);
}

rtdet_status rtdet_nms_rotated(const rtdet_tensor *boxes, const rtdet_tensor *scores,
                               const rtdet_tensor *labels, const rtdet_tensor *keep,
                               const rtdet_tensor *count, const rtdet_nms_rotated_options *options,
                               const rtdet_queue *queue)
{
    return suppress(RT_CALL(queue), boxes, scores, labels, keep, count, options);
}

rtdet_status rtdet_nms_rotated_workspace(const rtdet_tensor *boxes, const rtdet_tensor *scores,
                                         const rtdet_tensor *labels, const rtdet_tensor *keep,
                                         const rtdet_tensor *count,
                                         const rtdet_nms_rotated_options *options, size_t *bytes)
{
    return suppress(RT_QUERY(bytes), boxes, scores, labels, keep, count, options);
}
