/* Soft-NMS: choose and launch. */
#include "kernels/generated/soft_nms.h"

#include "kernels/boxes/nms_call.h"
#include "kernels/boxes/soft_nms/soft_nms_params.h"
#include "ops/gpu_call.h"

RT_REAL_HOST_VERSIONS(soft_nms_cpu, soft_nms_params);

_Static_assert(RTDET_SOFT_NMS_LINEAR == DECAY_LINEAR && RTDET_SOFT_NMS_GAUSSIAN == DECAY_GAUSSIAN,
               "kernels see no public header");

static void run_lists(rt_gpu_call *call, const soft_nms_params *p)
{
    enum { BLOCKS_FOR_LABELS = 256 };
    const int boxes = p->nms.boxes_per_image;
    const int64_t blocks = p->nms.images * rt_ceil_div(boxes, SOFT_NMS_THREADS);
    /* The host cannot know how long the lists are. A launch that finds them done is short. */
    const int turns = rt_min(boxes, p->nms.max_output);
    const int64_t most_work =
        (int64_t)turns * boxes + (int64_t)(p->goes_by_label ? boxes : turns) * SOFT_NMS_TURN_WORK;
    rt_gpu_launch(call, "group", blocks, 1, SOFT_NMS_THREADS, p);
    for (int64_t work = 0; work < most_work && !call->status; work += SOFT_NMS_LAUNCH_WORK)
        rt_gpu_launch(call, "emit", p->nms.images, p->goes_by_label ? BLOCKS_FOR_LABELS : 1,
                      SOFT_NMS_THREADS, p);
    rt_gpu_launch(call, "merge", blocks, 1, SOFT_NMS_THREADS, p);
}

static rtdet_status run(rt_check *check, soft_nms_params *p)
{
    const bool is_double = rt_boxes_need_double(p->nms.boxes.type) || p->nms.scores.type == RT_F64;
    const int real = is_double ? RT_F64 : RT_F32;
    const rt_i64 boxes = p->nms.boxes_per_image, list_size = boxes * SOFT_NMS_BOX_BYTES(real);
    const bool is_shared = boxes <= SOFT_NMS_FEW_BOXES && list_size <= SOFT_NMS_SHARED_BYTES;
    const rt_i64 images = is_shared ? 0 : p->nms.images;
    size_t workspace_size = 0;
    rt_reserve(&workspace_size, images * boxes * SOFT_NMS_WORKSPACE_BYTES(real));
    const rt_i64 leaders = rt_reserve(&workspace_size, images * (rt_i64)sizeof *p->leaders);
    if (!rt_is_ready(check, workspace_size))
        return check->status;
    p->goes_by_label = p->nms.labels.data && boxes > SOFT_NMS_FEW_BOXES;
    if (rt_on_host(check))
        return rt_host_status(soft_nms_cpu[is_double](check, p));

    rt_gpu_call call =
        rt_gpu_begin(check, workspace_size, is_double ? "soft_nms_f64" : "soft_nms_f32");
    if (is_shared) {
        rt_gpu_launch_shared(&call, "emit_few", p->nms.images, 1, SOFT_NMS_THREADS,
                             (size_t)list_size, p);
    } else if (!call.status && images > 0) {
        p->nms.workspace = call.workspace;
        p->leaders = (int *)(call.workspace + leaders);
        run_lists(&call, p);
    }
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
