#include "kernels/boxes/nms_call.h"

#include <math.h>

#include "ops/gpu_call.h"

nms_params nms_expect_boxes(rt_check *check, const rtdet_tensor *boxes, int columns,
                            double iou_threshold, int offset)
{
    rt_expect(check, !isnan(iou_threshold), "iou_threshold is NaN, but must be a number");
    rt_expect(check, offset == 0 || offset == 1, "offset is %d, but must be 0 or 1", offset);
    const bool is_batch = boxes && boxes->ndim == 3, is_upright = columns == 4;
    const rt_rule rule = {
        "boxes", RT_FLOATS, 2, is_upright ? "[n, 4]" : "[n, 5]", {RT_ANY_SIZE, columns}, false};
    const rt_operand checked = rt_expect_per_image(
        check, boxes, rule, is_upright ? "[b, n, 4]" : "[b, n, 5]", is_batch, RT_ANY_SIZE);
    return (nms_params){.boxes = checked.view,
                        .is_batch = is_batch,
                        .images = checked.shape[0],
                        .boxes_per_image = checked.shape[1],
                        .groups = rt_max((int)rt_ceil_div(checked.shape[1], RT_WARP), 1),
                        .offset = offset,
                        .iou_threshold = iou_threshold};
}

void nms_expect_score_threshold(rt_check *check, nms_params *p, int is_used, double threshold)
{
    rt_expect(check, !is_used || !isnan(threshold), "score_threshold is NaN, but must be a number");
    p->use_score_threshold = is_used != 0;
    p->score_threshold = threshold;
}

void nms_expect_scores(rt_check *check, nms_params *p, const rtdet_tensor *scores,
                       const rtdet_tensor *labels)
{
    rt_rule per_box = {"scores", RT_FLOATS, 1, "[n]", {p->boxes_per_image}, false};
    p->scores = rt_expect_per_image(check, scores, per_box, "[b, n]", p->is_batch, p->images).view;
    per_box.name = "labels";
    per_box.types = RT_INTEGERS;
    if (labels)
        p->labels =
            rt_expect_per_image(check, labels, per_box, "[b, n]", p->is_batch, p->images).view;
}

void nms_expect_results(rt_check *check, nms_params *p, const rtdet_tensor *keep,
                        const rtdet_tensor *count)
{
    const rt_rule keep_rule = {"keep", RT_INTEGERS, 1, "[m]", {RT_ANY_SIZE}, true};
    const rt_operand kept =
        rt_expect_per_image(check, keep, keep_rule, "[b, m]", p->is_batch, p->images);
    p->keep = kept.view;
    p->max_output = kept.shape[1];

    const bool is_scalar = !p->is_batch && count && count->ndim == 0;
    const rt_rule count_rule = {"count",           RT_INTEGERS,
                                is_scalar ? 0 : 1, p->is_batch ? "[b]" : "[] or [1]",
                                {p->images},       true};
    p->count = rt_expect_tensor(check, count, &count_rule).view;
}

size_t nms_lay_out_workspace(const nms_kind *kind, nms_params *p)
{
    const rt_i64 groups = (rt_i64)p->images * p->groups, slots = groups * RT_WARP;
    const rt_i64 run_slots = p->boxes_per_image > NMS_RUN ? slots : 0;
    size_t size = 0;
    p->layout.run_keys = rt_reserve(&size, run_slots * 8);
    p->layout.run_indices = rt_reserve(&size, run_slots * 4);
    p->layout.order = rt_reserve(&size, slots * 4);
    p->layout.ranked =
        rt_reserve(&size, slots * (kind->stored_size[p->boxes.type == RT_F64] + NMS_EXTRA_BYTES));
    p->layout.verdicts = rt_reserve(&size, groups * 8);
    p->layout.is_full = rt_reserve(&size, (rt_i64)p->images * 4);
    p->layout.tickets = rt_reserve(&size, 4);
    return size;
}

rtdet_status nms_run(const rt_check *check, const nms_kind *kind, nms_params *p)
{
    const bool is_double = p->boxes.type == RT_F64;
    if (check->status || p->images == 0)
        return check->status;
    if (rt_on_host(check))
        return rt_host_status(kind->on_host[is_double](p));

    rt_gpu_call call =
        rt_gpu_begin(check, nms_lay_out_workspace(kind, p), kind->modules[is_double]);
    p->workspace = call.workspace;
    const int64_t groups = (int64_t)p->images * p->groups;
    rt_gpu_launch(&call, "rank", groups, 1, NMS_RANK_THREADS, p);
    if (p->boxes_per_image > NMS_RUN)
        rt_gpu_launch(&call, "merge", groups, 1, NMS_RANK_THREADS, p);
    rt_gpu_launch(&call, "suppress", groups, 1, NMS_SUPPRESS_THREADS, p);
    return rt_gpu_end(&call);
}
