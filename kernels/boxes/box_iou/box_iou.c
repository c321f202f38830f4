/* Box IoU: check, choose, launch. */
#include "rtdet/box_iou.h"

#include "kernels/boxes/box_iou/box_iou_params.h"
#include "kernels/boxes/box_pairs_check.h"
#include "ops/gpu_call.h"

_Static_assert(RTDET_BOX_XYWH == BOX_CORNER_AND_SIZE && RTDET_BOX_CXCYWH == BOX_CENTRE_AND_SIZE,
               "kernels see no public header");

static box_pairs expect_options(rt_check *check, const rtdet_box_iou_options *theirs)
{
    rtdet_box_iou_options options = {0};
    rt_expect_options(check, theirs, &options, sizeof options,
                      RT_END_OF(rtdet_box_iou_options, format));
    rt_expect_choice(check, "mode", options.mode, 2, "RTDET_OVER_*");
    rt_expect_choice(check, "format", options.format, 3, "RTDET_BOX_*");
    rt_expect(check, options.offset == 0 || options.offset == 1, "offset is %d, but must be 0 or 1",
              options.offset);
    return (box_pairs){.is_aligned = options.aligned != 0,
                       .is_over_first = options.mode == RTDET_OVER_FIRST,
                       .offset = options.offset,
                       .format = options.format};
}

static rtdet_status forward(rt_check *check, const rtdet_tensor *boxes1, const rtdet_tensor *boxes2,
                            const rtdet_tensor *iou, const rtdet_box_iou_options *options)
{
    box_pairs p = expect_options(check, options);
    const bool is_double =
        box_pairs_expect(check, &p, RT_FORWARD, 4, boxes1, boxes2, iou) == RT_F64;
    if (!rt_is_ready(check, 0) || !p.iou.data)
        return check->status;
    if (rt_on_host(check))
        return rt_host_status((is_double ? box_iou_forward_cpu_f64 : box_iou_forward_cpu_f32)(&p));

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
    rt_gpu_call call = rt_gpu_begin(check, 0, is_double ? "box_iou_f64" : "box_iou_f32");
    rt_gpu_launch(&call, chosen->name, tiles, chosen->blocks, BOX_PAIRS_THREADS, &p);
    return rt_gpu_end(&call);
}

static rtdet_status make_gradient(const rt_check *check, const box_pairs *p, bool is_double)
{
    if (rt_on_host(check))
        return rt_host_status((is_double ? box_iou_backward_cpu_f64 : box_iou_backward_cpu_f32)(p));
    const int64_t boxes = (int64_t)p->images * p->counts[p->side];
    rt_gpu_call call = rt_gpu_begin(check, 0, is_double ? "box_iou_f64" : "box_iou_f32");
    if (p->is_aligned || p->counts[1 - p->side] <= BOX_PAIRS_THREADS / 2)
        rt_gpu_launch(&call, "gradient_by_thread", rt_ceil_div(boxes, BOX_PAIRS_THREADS), 1,
                      BOX_PAIRS_THREADS, p);
    else
        rt_gpu_launch(&call, "gradient_by_block", boxes, 1, BOX_PAIRS_THREADS, p);
    return rt_gpu_end(&call);
}

static rtdet_status backward(rt_check *check, const rtdet_tensor *grad_iou,
                             const rtdet_tensor *boxes1, const rtdet_tensor *boxes2,
                             const rtdet_tensor *grad_boxes1, const rtdet_tensor *grad_boxes2,
                             const rtdet_box_iou_options *options)
{
    box_pairs p = expect_options(check, options);
    const bool is_double =
        box_pairs_expect(check, &p, RT_BACKWARD, 4, boxes1, boxes2, grad_iou) == RT_F64;
    const rtdet_tensor *grads[] = {grad_boxes1, grad_boxes2};
    for (int side = 0; side < 2; side++) {
        const rt_rule rule = {side ? "grad_boxes2" : "grad_boxes1",
                              RT_FLOATS,
                              2,
                              "[n, 4]",
                              {p.counts[side], 4},
                              true};
        if (grads[side] && !check->status)
            p.grad_boxes[side] = rt_expect_per_image(check, grads[side], rule, "[b, n, 4]",
                                                     boxes1->ndim == 3, p.images)
                                     .view;
    }
    if (!rt_is_ready(check, 0))
        return check->status;
    rtdet_status status = RTDET_OK;
    for (p.side = 0; p.side < 2 && !status; p.side++)
        if (p.grad_boxes[p.side].data)
            status = make_gradient(check, &p, is_double);
    return status;
}

rtdet_status rtdet_box_iou_forward(const rtdet_tensor *boxes1, const rtdet_tensor *boxes2,
                                   const rtdet_tensor *iou, const rtdet_box_iou_options *options,
                                   const rtdet_queue *queue)
{
    return rt_blame("box_iou", forward(RT_CALL(queue), boxes1, boxes2, iou, options));
}

rtdet_status rtdet_box_iou_forward_workspace(const rtdet_tensor *boxes1, const rtdet_tensor *boxes2,
                                             const rtdet_tensor *iou,
                                             const rtdet_box_iou_options *options, size_t *bytes)
{
    return rt_blame("box_iou", forward(RT_QUERY(bytes), boxes1, boxes2, iou, options));
}

rtdet_status rtdet_box_iou_backward(const rtdet_tensor *grad_iou, const rtdet_tensor *boxes1,
                                    const rtdet_tensor *boxes2, const rtdet_tensor *grad_boxes1,
                                    const rtdet_tensor *grad_boxes2,
                                    const rtdet_box_iou_options *options, const rtdet_queue *queue)
{
    return rt_blame("box_iou backward", backward(RT_CALL(queue), grad_iou, boxes1, boxes2,
                                                 grad_boxes1, grad_boxes2, options));
}

rtdet_status rtdet_box_iou_backward_workspace(const rtdet_tensor *grad_iou,
                                              const rtdet_tensor *boxes1,
                                              const rtdet_tensor *boxes2,
                                              const rtdet_tensor *grad_boxes1,
                                              const rtdet_tensor *grad_boxes2,
                                              const rtdet_box_iou_options *options, size_t *bytes)
{
    return rt_blame("box_iou backward", backward(RT_QUERY(bytes), grad_iou, boxes1, boxes2,
                                                 grad_boxes1, grad_boxes2, options));
}
