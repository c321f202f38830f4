/* Rotated IoU: check, choose, launch. */
#include "rtdet/rotated.h"

#include "kernels/boxes/box_iou_rotated/box_iou_rotated_params.h"
#include "kernels/boxes/box_pairs_check.h"
#include "ops/gpu_call.h"

static rtdet_status measure(rt_check *check, const rtdet_tensor *boxes1, const rtdet_tensor *boxes2,
                            const rtdet_tensor *iou, const rtdet_box_iou_rotated_options *theirs)
{
    rtdet_box_iou_rotated_options options = {0};
    rt_expect_options(check, theirs, &options, sizeof options,
                      RT_END_OF(rtdet_box_iou_rotated_options, aligned));
    rt_expect_choice(check, "mode", options.mode, 2, "RTDET_OVER_*");
    box_pairs p = {.is_aligned = options.aligned != 0,
                   .is_over_first = options.mode == RTDET_OVER_FIRST,
                   .quarter_turn = rt_expect_angle(check, options.angle)};
    const bool is_double =
        box_pairs_expect(check, &p, RT_FORWARD, 5, boxes1, boxes2, iou) == RT_F64;
    if (!rt_is_ready(check, 0) || !p.iou.data)
        return check->status;
    if (rt_on_host(check))
        return rt_host_status((is_double ? box_iou_rotated_cpu_f64 : box_iou_rotated_cpu_f32)(&p));

    const int64_t tiles = box_pairs_tile(&p, p.is_aligned ? BOX_PAIRS_THREADS : ROTATED_IOU_ROWS,
                                         BOX_PAIRS_THREADS, 0);
    rt_gpu_call call =
        rt_gpu_begin(check, 0, is_double ? "box_iou_rotated_f64" : "box_iou_rotated_f32");
    rt_gpu_launch(&call, p.is_aligned ? "aligned" : "pairs", tiles, 1, BOX_PAIRS_THREADS, &p);
    return rt_gpu_end(&call);
}

rtdet_status rtdet_box_iou_rotated(const rtdet_tensor *boxes1, const rtdet_tensor *boxes2,
                                   const rtdet_tensor *iou,
                                   const rtdet_box_iou_rotated_options *options,
                                   const rtdet_queue *queue)
{
    return rt_blame("box_iou_rotated", measure(RT_CALL(queue), boxes1, boxes2, iou, options));
}

rtdet_status rtdet_box_iou_rotated_workspace(const rtdet_tensor *boxes1, const rtdet_tensor *boxes2,
                                             const rtdet_tensor *iou,
                                             const rtdet_box_iou_rotated_options *options,
                                             size_t *bytes)
{
    return rt_blame("box_iou_rotated", measure(RT_QUERY(bytes), boxes1, boxes2, iou, options));
}
