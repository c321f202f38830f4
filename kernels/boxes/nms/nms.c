/* NMS of upright boxes. */
#include "rtdet/nms.h"

#include "kernels/boxes/nms_call.h"

static const nms_kind upright = {{"nms_f32", "nms_f64"}, {nms_cpu_f32, nms_cpu_f64}, {16, 32}};

static nms_params expect_boxes_and_options(rt_check *check, const rtdet_tensor *boxes,
                                           const rtdet_nms_options *theirs)
{
    rtdet_nms_options options = {0};
    rt_expect_options(check, theirs, &options, sizeof options,
                      RT_END_OF(rtdet_nms_options, offset));
    nms_params p = nms_expect_boxes(check, boxes, 4, options.iou_threshold, options.offset);
    nms_expect_score_threshold(check, &p, options.use_score_threshold, options.score_threshold);
    p.cross_multiply = options.cross_multiply != 0;
    return p;
}

rtdet_status rtdet_nms(const rtdet_tensor *boxes, const rtdet_tensor *scores,
                       const rtdet_tensor *labels, const rtdet_tensor *keep,
                       const rtdet_tensor *count, const rtdet_nms_options *options,
                       const rtdet_queue *queue)
{
    rt_check *check = RT_CALL(queue);
    nms_params p = expect_boxes_and_options(check, boxes, options);
    nms_expect_scores(check, &p, scores, labels);
    nms_expect_results(check, &p, keep, count);
    return rt_blame("nms", nms_run(check, &upright, &p));
}

rtdet_status rtdet_nms_workspace(const rtdet_tensor *boxes, const rtdet_nms_options *options,
                                 size_t *bytes)
{
    rt_check *check = RT_QUERY(bytes);
    nms_params p = expect_boxes_and_options(check, boxes, options);
    rt_is_ready(check, nms_lay_out_workspace(&upright, &p));
    return rt_blame("nms", check->status);
}
