/* Soft-NMS: check, choose, launch. */
#include "rtdet/soft_nms.h"

#include <math.h>

#include "kernels/boxes/nms_call.h"
#include "kernels/boxes/soft_nms/soft_nms_params.h"
#include "ops/gpu_call.h"

_Static_assert(RTDET_SOFT_NMS_LINEAR == DECAY_LINEAR && RTDET_SOFT_NMS_GAUSSIAN == DECAY_GAUSSIAN,
               "kernels see no public header");

static rtdet_status run(rt_check *check, soft_nms_params *p)
{
    const bool is_double = p->nms.boxes.type == RT_F64 || p->nms.scores.type == RT_F64;
    const size_t state_size =
        (size_t)p->nms.boxes_per_image * SOFT_NMS_BOX_BYTES(is_double ? RT_F64 : RT_F32);
    const bool is_shared = state_size <= SOFT_NMS_SHARED_BYTES;
    const size_t workspace_size = is_shared ? 0 : state_size * (size_t)p->nms.images;
    if (!rt_is_ready(check, workspace_size))
        return check->status;
    if (rt_on_host(check))
        return rt_host_status((is_double ? soft_nms_cpu_f64 : soft_nms_cpu_f32)(p));

    rt_gpu_call call =
        rt_gpu_begin(check, workspace_size, is_double ? "soft_nms_f64" : "soft_nms_f32");
    p->nms.workspace = call.workspace;
    rt_gpu_launch_shared(&call, "emit", p->nms.images, 1, SOFT_NMS_THREADS,
                         is_shared ? state_size : 0, p);
    return rt_gpu_end(&call);
}

static rtdet_status suppress(rt_check *check, const rtdet_tensor *boxes, const rtdet_tensor *scores,
                             const rtdet_tensor *labels, const rtdet_tensor *keep,
                             const rtdet_tensor *kept_scores, const rtdet_tensor *count,
                             const rtdet_soft_nms_options *theirs)
{
    rtdet_soft_nms_options options = {0};
    rt_expect_options(check, theirs, &options, sizeof options,
                      RT_END_OF(rtdet_soft_nms_options, strict));
    rt_expect_choice(check, "method", options.method, 3, "RTDET_SOFT_NMS_*");
    rt_expect(check, options.method != RTDET_SOFT_NMS_GAUSSIAN || options.sigma > 0,
              "sigma is %g, but must be positive", options.sigma);
    rt_expect(check, !isnan(options.min_score), "min_score is NaN, but must be a number");
    soft_nms_params p = {
        .nms = nms_expect_boxes(check, boxes, 4, options.iou_threshold, options.offset),
        .method = options.method,
        .is_strict = options.strict != 0,
        .sigma = options.sigma,
        .min_score = options.min_score};
    nms_expect_scores(check, &p.nms, scores, labels);
    nms_expect_results(check, &p.nms, keep, count);
    const rt_rule rule = {"kept_scores", RT_FLOATS, 1, "[m]", {p.nms.max_output}, true};
    p.kept_scores =
        rt_expect_per_image(check, kept_scores, rule, "[b, m]", p.nms.is_batch, p.nms.images).view;
    return rt_blame("soft_nms", run(check, &p));
}

rtdet_status rtdet_soft_nms(const rtdet_tensor *boxes, const rtdet_tensor *scores,
                            const rtdet_tensor *labels, const rtdet_tensor *keep,
                            const rtdet_tensor *kept_scores, const rtdet_tensor *count,
                            const rtdet_soft_nms_options *options, const rtdet_queue *queue)
{
    return suppress(RT_CALL(queue), boxes, scores, labels, keep, kept_scores, count, options);
}

rtdet_status rtdet_soft_nms_workspace(const rtdet_tensor *boxes, const rtdet_tensor *scores,
                                      const rtdet_tensor *labels, const rtdet_tensor *keep,
                                      const rtdet_tensor *kept_scores, const rtdet_tensor *count,
                                      const rtdet_soft_nms_options *options, size_t *bytes)
{
    return suppress(RT_QUERY(bytes), boxes, scores, labels, keep, kept_scores, count, options);
}
