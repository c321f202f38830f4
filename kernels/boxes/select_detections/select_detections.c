/* Selecting detections: the order of its steps, with NMS among them. */
#include <math.h>

#include "kernels/boxes/nms_call.h"
#include "kernels/boxes/select_detections/selection_params.h"
#include "kernels/parts/best_items_call.h"

RT_REAL_HOST_VERSIONS(suppress_candidates_cpu, nms_params);

enum { MOST_CANDIDATES = 1 << 24 };

static double threshold_of(const select_detections_call *call)
{
    const double given = call->score_threshold;
    if (!call->sigmoid)
        return given;
    return given <= 0 ? -INFINITY : given >= 1 ? INFINITY : log(given / (1 - given));
}

/* A dense tensor [images, rows, columns]. */
static rt_view view_of(void *data, int type, int rows, int columns)
{
    return (rt_view){data, {(rt_i64)rows * columns, columns, 1}, type};
}

static void suppress(rt_steps *steps, const selection_params *p, nms_params *nms)
{
    const int real = steps->is_double ? RT_F64 : RT_F32, slots = nms->boxes_per_image;
    nms->boxes = view_of(p->boxes, real, slots, 4);
    nms->scores = view_of(p->scores, real, slots, 1);
    nms->labels = view_of(p->rivals, RT_I32, slots, 1);
    nms->keep = view_of(p->keep, RT_I32, nms->max_output, 1);
    nms->count = view_of(p->count, RT_I32, 1, 1);
    if (!rt_on_host(steps->check))
        nms_launch(&steps->gpu, nms);
    else if (!steps->gpu.status)
        steps->gpu.status =
            rt_host_status(suppress_candidates_cpu[steps->is_double](steps->check, nms));
}

rtdet_status rt_select_detections(rt_check *check, const select_detections_call *call)
{
    RT_USE_BEST_STEPS(select_detections);
    RT_USE_STEP(select_detections, choose_class);
    RT_USE_STEP(select_detections, decode);
    RT_USE_STEP(select_detections, report);
    static const nms_kind upright = {.stored_size = {16, 32}};
    const bool is_double = call->boxes.view.type == RT_F64 || call->scores.view.type == RT_F64;
    const int classes = call->best_class ? rt_min(call->c, 1) : call->c, items = call->n * classes;
    const int levels = rt_max(call->l, 1), real_size = is_double ? 8 : 4;
    selection_params p = {.call = *call,
                          .classes = rt_make_radix(classes),
                          .slots = call->top_k ? rt_min(call->top_k, items) : items,
                          .threshold = threshold_of(call)};
    const rt_i64 per_image = (rt_i64)levels * p.slots, slots = per_image * call->b;
    rt_expect(check, per_image <= MOST_CANDIDATES,
              "an image has room for %lld candidates, but must have at most 2^24; lower top_k",
              per_image);
    if (check->status)
        return check->status;

    /* An empty slot has a NaN score, which fails any threshold. */
    nms_params nms = {.boxes.type = is_double ? RT_F64 : RT_F32,
                      .images = call->b,
                      .boxes_per_image = (int)per_image,
                      .max_output = call->max_output,
                      .use_score_threshold = 1,
                      .score_threshold = -INFINITY,
                      .iou_threshold = call->iou_threshold};
    size_t size = nms_lay_out(&upright, &nms);
    const rt_best_layout layout = rt_reserve_best(&size, &p.best, call->b, levels, items);
    const rt_i64 results = (rt_i64)call->b * call->max_output;
    const rt_i64 boxes = rt_reserve(&size, slots * 4 * real_size),
                 scores = rt_reserve(&size, slots * real_size),
                 chosen = rt_reserve(&size, slots * 4), rivals = rt_reserve(&size, slots * 4),
                 keep = rt_reserve(&size, results * 4),
                 count = rt_reserve(&size, (rt_i64)call->b * 4);
    const rt_i64 choices = call->best_class ? (rt_i64)call->b * items : 0;
    const rt_i64 best_classes = rt_reserve(&size, choices * (8 + real_size));
    if (!rt_is_ready(check, size) || call->b == 0)
        return check->status;

    rt_steps steps = RT_BEGIN_STEPS(select_detections, check, size, is_double);
    nms.workspace = rt_in_workspace(&steps, 0);
    p.boxes = rt_in_workspace(&steps, boxes);
    p.scores = rt_in_workspace(&steps, scores);
    p.items = rt_in_workspace(&steps, chosen);
    p.rivals = rt_in_workspace(&steps, rivals);
    p.keep = rt_in_workspace(&steps, keep);
    p.count = rt_in_workspace(&steps, count);
    p.best_classes = rt_in_workspace(&steps, best_classes);
    rt_run_step(&steps, choose_class_step, choices, &p.call.items);
    rt_take_best(&steps, best_steps, layout, call->scores.view.type, &p.best, &p.call.items);
    rt_run_step(&steps, decode_step, slots, &p.call.items);
    suppress(&steps, &p, &nms);
    rt_run_step(&steps, report_step, results + call->b, &p.call.items);
    return rt_end_steps(&steps);
}
