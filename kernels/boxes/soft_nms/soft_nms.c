/* Soft-NMS: choose and launch. */
#include "kernels/generated/soft_nms.h"

#include "kernels/boxes/nms_call.h"
#include "kernels/boxes/soft_nms/soft_nms_params.h"
#include "ops/gpu_call.h"

RT_REAL_HOST_VERSIONS(soft_nms_cpu, soft_nms_params);

_Static_assert(RTDET_SOFT_NMS_LINEAR == DECAY_LINEAR && RTDET_SOFT_NMS_GAUSSIAN == DECAY_GAUSSIAN,
               "kernels see no public header");

static rtdet_status run(rt_check *check, soft_nms_params *p)
{
    const bool is_double = rt_boxes_need_double(p->nms.boxes.type) || p->nms.scores.type == RT_F64;
    const size_t state_size =
        (size_t)p->nms.boxes_per_image * SOFT_NMS_BOX_BYTES(is_double ? RT_F64 : RT_F32);
    const bool is_shared = state_size <= SOFT_NMS_SHARED_BYTES;
    const size_t workspace_size = is_shared ? 0 : state_size * (size_t)p->nms.images;
    if (!rt_is_ready(check, workspace_size))
        return check->status;
    if (rt_on_host(check))
        return rt_host_status(soft_nms_cpu[is_double](check, p));

    rt_gpu_call call =
        rt_gpu_begin(check, workspace_size, is_double ? "soft_nms_f64" : "soft_nms_f32");
    p->nms.workspace = call.workspace;
    rt_gpu_launch_shared(&call, "emit", p->nms.images, 1, SOFT_NMS_THREADS,
                         is_shared ? state_size : 0, p);
    return rt_gpu_end(&call);
}

rtdet_status rt_soft_nms(rt_check *check, const soft_nms_call *call)
{
    if (call->method == RTDET_SOFT_NMS_GAUSSIAN && !(call->sigma > 0))
        rt_refuse_number(check, "sigma", call->sigma, "positive");
    soft_nms_params p = {.nms = {NMS_FIELDS_OF(call), .offset = call->offset},
                         .kept_scores = call->kept_scores.view,
                         .method = call->method,
                         .is_strict = call->strict,
                         .sigma = call->sigma,
                         .min_score = call->min_score};
    return run(check, &p);
}
