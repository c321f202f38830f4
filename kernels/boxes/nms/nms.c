/* NMS of upright boxes, and nms_match. */
#include "kernels/generated/nms.h"

#include "kernels/boxes/nms_call.h"
#include "ops/gpu_call.h"

RT_REAL_HOST_VERSIONS(nms_cpu, nms_params);
RT_REAL_HOST_VERSIONS(nms_match_cpu, nms_params);

rtdet_status rt_nms(rt_check *check, const nms_call *call)
{
    static const nms_kind upright = {{"nms_f32", "nms_f64"}, nms_cpu, {16, 32}};
    nms_params p = {NMS_FIELDS_OF(call), .use_score_threshold = call->use_score_threshold,
                    .score_threshold = call->score_threshold, .offset = call->offset,
                    .cross_multiply = call->cross_multiply};
    return nms_run(check, &upright, &p);
}

static rt_view as_one_image(rt_view view)
{
    return (rt_view){view.data, {0, view.stride[0], view.stride[1]}, view.type};
}

rtdet_status rt_nms_match(rt_check *check, const nms_match_call *call)
{
    rt_expect(check, check->device.type != RTDET_DEVICE_CUDA,
              "boxes is on GPU %d, but must be on the host", rt_max(check->device.id, 0));
    if (!rt_is_ready(check, 0))
        return check->status;
    const nms_params p = {.boxes = as_one_image(call->boxes.view),
                          .scores = as_one_image(call->scores.view),
                          .keep = as_one_image(call->members.view),
                          .count = call->sizes.view,
                          .boxes_per_image = call->n,
                          .iou_threshold = call->iou_threshold,
                          .offset = call->offset};
    return rt_host_status(nms_match_cpu[rt_boxes_need_double(p.boxes.type)](check, &p));
}
