/* nms_match: check, and run on the host. */
#include "rtdet/nms.h"

#include "kernels/boxes/nms_call.h"
#include "ops/gpu_call.h"

static rtdet_status match(rt_check *check, const rtdet_tensor *boxes, const rtdet_tensor *scores,
                          const rtdet_tensor *members, const rtdet_tensor *sizes,
                          const rtdet_nms_match_options *theirs)
{
    rtdet_nms_match_options options = {0};
    rt_expect_options(check, theirs, &options, sizeof options,
                      RT_END_OF(rtdet_nms_match_options, offset));
    nms_params p = nms_expect_boxes(check, boxes, 4, options.iou_threshold, options.offset);
    rt_expect(check, !p.is_batch, "boxes has 3 dimensions, but must be [n, 4]");
    rt_expect(check, check->shapes_only || rt_on_host(check),
              "boxes is on GPU %d, but must be on the host", rt_max(check->device.id, 0));
    nms_expect_scores(check, &p, scores, NULL);
    rt_rule rule = {"members", RT_INTEGERS, 1, "[n]", {p.boxes_per_image}, true};
    p.keep = rt_expect_per_image(check, members, rule, NULL, false, 1).view;
    rule.name = "sizes";
    p.count = rt_expect_tensor(check, sizes, &rule).view;
    if (!rt_is_ready(check, 0))
        return check->status;
    return rt_host_status((p.boxes.type == RT_F64 ? nms_match_cpu_f64 : nms_match_cpu_f32)(&p));
}

rtdet_status rtdet_nms_match(const rtdet_tensor *boxes, const rtdet_tensor *scores,
                             const rtdet_tensor *members, const rtdet_tensor *sizes,
                             const rtdet_nms_match_options *options, const rtdet_queue *queue)
{
    return rt_blame("nms_match", match(RT_CALL(queue), boxes, scores, members, sizes, options));
}

rtdet_status rtdet_nms_match_workspace(const rtdet_tensor *boxes, const rtdet_tensor *scores,
                                       const rtdet_tensor *members, const rtdet_tensor *sizes,
                                       const rtdet_nms_match_options *options, size_t *bytes)
{
    return rt_blame("nms_match", match(RT_QUERY(bytes), boxes, scores, members, sizes, options));
}
