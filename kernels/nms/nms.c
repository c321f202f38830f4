/* NMS: check, choose, launch. */
#include "rtdet/nms.h"

#include <math.h>

#include "kernels/common/gpu_call.h"
#include "kernels/nms/nms_params.h"

static bool is_batch(const rtdet_tensor *boxes)
{
    return boxes && boxes->ndim == 3;
}

/* `rule` is for one image. A batch puts a dimension before it; one image gets one of stride 0. */
static rt_operand expect_per_image(rt_check *check, const rtdet_tensor *tensor, rt_rule rule,
                                   const char *batch_layout, bool batched, int64_t images)
{
    if (batched) {
        rule.shape[2] = rule.shape[1];
        rule.shape[1] = rule.shape[0];
        rule.shape[0] = images;
        rule.ndim++;
        rule.layout = batch_layout;
        return rt_expect_tensor(check, tensor, &rule);
    }
    const rt_operand one = rt_expect_tensor(check, tensor, &rule);
    return (rt_operand){{one.view.data, {0, one.view.stride[0], one.view.stride[1]}, one.view.type},
                        {1, one.shape[0], one.shape[1]},
                        one.elements};
}

static nms_params expect_boxes_and_options(rt_check *check, const rtdet_tensor *boxes,
                                           const rtdet_nms_options *theirs)
{
    rtdet_nms_options options;
    rt_expect_options(check, theirs, &options, sizeof options,
                      RT_END_OF(rtdet_nms_options, offset));
    rt_expect(check, !isnan(options.iou_threshold), "iou_threshold is NaN, but must be a number");
    rt_expect(check, !options.use_score_threshold || !isnan(options.score_threshold),
              "score_threshold is NaN, but must be a number");
    rt_expect(check, options.offset == 0 || options.offset == 1, "offset is %d, but must be 0 or 1",
              options.offset);
    const rt_operand checked = expect_per_image(
        check, boxes, (rt_rule){"boxes", RT_FLOATS, 2, "[n, 4]", {RT_ANY_SIZE, 4}, false},
        "[b, n, 4]", is_batch(boxes), RT_ANY_SIZE);
    return (nms_params){.boxes = checked.view,
                        .images = checked.shape[0],
                        .boxes_per_image = checked.shape[1],
                        .groups = rt_max((int)rt_ceil_div(checked.shape[1], RT_WARP), 1),
                        .offset = options.offset,
                        .use_score_threshold = options.use_score_threshold != 0,
                        .iou_threshold = options.iou_threshold,
                        .score_threshold = options.score_threshold};
}

static size_t lay_out_workspace(nms_params *p)
{
    const rt_i64 groups = (rt_i64)p->images * p->groups, slots = groups * RT_WARP;
    const rt_i64 run_slots = p->boxes_per_image > NMS_RUN ? slots : 0;
    size_t size = 0;
    p->layout.run_keys = rt_reserve(&size, run_slots * 8);
    p->layout.run_indices = rt_reserve(&size, run_slots * 4);
    p->layout.order = rt_reserve(&size, slots * 4);
    p->layout.boxes = rt_reserve(&size, slots * (p->boxes.type == RT_F64 ? 32 : 16));
    p->layout.labels = rt_reserve(&size, slots * 8);
    p->layout.verdicts = rt_reserve(&size, groups * 8);
    p->layout.is_full = rt_reserve(&size, (rt_i64)p->images * 4);
    p->layout.tickets = rt_reserve(&size, 4);
    return size;
}

static void expect_the_rest(rt_check *check, nms_params *p, bool batched,
                            const rtdet_tensor *scores, const rtdet_tensor *labels,
                            const rtdet_tensor *keep, const rtdet_tensor *count)
{
    rt_rule per_box = {"scores", RT_FLOATS, 1, "[n]", {p->boxes_per_image}, false};
    p->scores = expect_per_image(check, scores, per_box, "[b, n]", batched, p->images).view;
    per_box.name = "labels";
    per_box.types = RT_INTEGERS;
    if (labels)
        p->labels = expect_per_image(check, labels, per_box, "[b, n]", batched, p->images).view;

    const rt_rule keep_rule = {"keep", RT_INTEGERS, 1, "[m]", {RT_ANY_SIZE}, true};
    const rt_operand kept = expect_per_image(check, keep, keep_rule, "[b, m]", batched, p->images);
    p->keep = kept.view;
    p->max_output = kept.shape[1];

    const bool is_scalar = !batched && count && count->ndim == 0;
    const rt_rule count_rule = {
        "count", RT_INTEGERS, is_scalar ? 0 : 1, batched ? "[b]" : "[] or [1]", {p->images}, true};
    p->count = rt_expect_tensor(check, count, &count_rule).view;
}

static rtdet_status run(const rt_check *check, nms_params *p, const rtdet_queue *queue)
{
    const bool is_double = p->boxes.type == RT_F64;
    if (rt_on_host(check))
        return (is_double ? nms_cpu_f64 : nms_cpu_f32)(p) ? RTDET_OK : rt_out_of_memory();

    rt_gpu_call call =
        rt_gpu_begin(check, queue, lay_out_workspace(p), is_double ? "nms_f64" : "nms_f32");
    p->workspace = call.workspace;
    const int64_t groups = (int64_t)p->images * p->groups;
    rt_gpu_launch(&call, "rank", groups, 1, NMS_RANK_THREADS, p);
    if (p->boxes_per_image > NMS_RUN)
        rt_gpu_launch(&call, "merge", groups, 1, NMS_RANK_THREADS, p);
    rt_gpu_launch(&call, "suppress", groups, 1, NMS_SUPPRESS_THREADS, p);
    return rt_gpu_end(&call);
}

rtdet_status rtdet_nms(const rtdet_tensor *boxes, const rtdet_tensor *scores,
                       const rtdet_tensor *labels, const rtdet_tensor *keep,
                       const rtdet_tensor *count, const rtdet_nms_options *options,
                       const rtdet_queue *queue)
{
    rt_check check = {0};
    nms_params p = expect_boxes_and_options(&check, boxes, options);
    expect_the_rest(&check, &p, is_batch(boxes), scores, labels, keep, count);
    return rt_blame("nms", check.status || p.images == 0 ? check.status : run(&check, &p, queue));
}

rtdet_status rtdet_nms_workspace(const rtdet_tensor *boxes, const rtdet_nms_options *options,
                                 size_t *bytes)
{
    rt_check check = {.shapes_only = true};
    nms_params p = expect_boxes_and_options(&check, boxes, options);
    return rt_blame("nms", rt_report_workspace(&check, lay_out_workspace(&p), bytes));
}
