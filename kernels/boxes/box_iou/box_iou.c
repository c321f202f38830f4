/* Box IoU: choose and launch. */
#include "kernels/generated/box_iou.h"

#include "kernels/boxes/box_iou/box_iou_params.h"
#include "kernels/boxes/box_pairs_call.h"
#include "ops/gpu_call.h"

RT_REAL_HOST_VERSIONS(box_iou_forward_cpu, box_pairs);
RT_REAL_HOST_VERSIONS(box_iou_backward_cpu, box_pairs);

static box_pairs pairs_of(const box_iou_call *call, const rt_operand *iou)
{
    box_pairs p = box_pairs_of(&call->boxes1, &call->boxes2, iou);
    p.is_aligned = call->aligned;
    p.is_over_first = call->mode == RTDET_OVER_FIRST;
    p.offset = call->offset;
    p.format = call->format;
    return p;
}

rtdet_status rt_box_iou_forward(rt_check *check, const box_iou_call *call)
{
    box_pairs p = pairs_of(call, &call->iou);
    const bool is_double = box_pairs_need_double(&p);
    if (!rt_is_ready(check, 0) || !p.iou.data)
        return check->status;
    if (rt_on_host(check))
        return rt_host_status(box_iou_forward_cpu[is_double](check, &p));

    static const struct kernel {
        const char *name;
        int rows, columns, blocks;
    } aligned = {"aligned", BOX_PAIRS_THREADS, 1, 1},
      tall = {"tall", BOX_IOU_TALL_ROWS, BOX_IOU_TALL_COLUMNS, 1},
      wide = {"wide", BOX_IOU_WIDE_ROWS, BOX_IOU_WIDE_COLUMNS, BOX_IOU_RUN};
    const struct kernel *chosen = p.is_aligned                  ? &aligned
                                  : p.counts[1] <= tall.columns ? &tall
                                                                : &wide;
    const int64_t tiles = box_pairs_tile(&p, chosen->rows, chosen->columns, chosen->blocks - 1);
    rt_gpu_call gpu = rt_gpu_begin(check, 0, is_double ? "box_iou_f64" : "box_iou_f32");
    rt_gpu_launch(&gpu, chosen->name, tiles, chosen->blocks, BOX_PAIRS_THREADS, &p);
    return rt_gpu_end(&gpu);
}

static rtdet_status make_gradient(const rt_check *check, const box_pairs *p)
{
    const bool is_double = box_pairs_need_double(p);
    if (rt_on_host(check))
        return rt_host_status(box_iou_backward_cpu[is_double](check, p));
    const int64_t boxes = (int64_t)p->images * p->counts[p->side];
    rt_gpu_call gpu = rt_gpu_begin(check, 0, is_double ? "box_iou_f64" : "box_iou_f32");
    if (p->is_aligned || p->counts[1 - p->side] <= BOX_PAIRS_THREADS / 2)
        rt_gpu_launch(&gpu, "gradient_by_thread", rt_ceil_div(boxes, BOX_PAIRS_THREADS), 1,
                      BOX_PAIRS_THREADS, p);
    else
        rt_gpu_launch(&gpu, "gradient_by_block", boxes, 1, BOX_PAIRS_THREADS, p);
    return rt_gpu_end(&gpu);
}

rtdet_status rt_box_iou_backward(rt_check *check, const box_iou_call *call)
{
    box_pairs p = pairs_of(call, &call->grad_iou);
    p.grad_boxes[0] = call->grad_boxes1.view;
    p.grad_boxes[1] = call->grad_boxes2.view;
    if (!rt_is_ready(check, 0))
        return check->status;
    rtdet_status status = RTDET_OK;
    for (p.side = 0; p.side < 2 && !status; p.side++)
        if (p.grad_boxes[p.side].data)
            status = make_gradient(check, &p);
    return status;
}
