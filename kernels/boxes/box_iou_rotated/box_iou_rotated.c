/* Rotated IoU: choose and launch. */
#include "kernels/generated/box_iou_rotated.h"

#include "kernels/boxes/box_iou_rotated/box_iou_rotated_params.h"
#include "kernels/boxes/box_pairs_call.h"
#include "kernels/parts/angle_call.h"
#include "ops/gpu_call.h"

RT_REAL_HOST_VERSIONS(box_iou_rotated_cpu, box_pairs);

rtdet_status rt_box_iou_rotated(rt_check *check, const box_iou_rotated_call *call)
{
    box_pairs p = box_pairs_of(&call->boxes1, &call->boxes2, &call->iou);
    p.is_aligned = call->aligned;
    p.is_over_first = call->mode == RTDET_OVER_FIRST;
    p.quarter_turn = rt_quarter_turn(call->angle);
    const bool is_double = box_pairs_need_double(&p);
    if (!rt_is_ready(check, 0) || !p.iou.data)
        return check->status;
    if (rt_on_host(check))
        return rt_host_status(box_iou_rotated_cpu[is_double](check, &p));

    const int64_t tiles = box_pairs_tile(&p, p.is_aligned ? BOX_PAIRS_THREADS : ROTATED_IOU_ROWS,
                                         BOX_PAIRS_THREADS, 0);
    rt_gpu_call gpu =
        rt_gpu_begin(check, 0, is_double ? "box_iou_rotated_f64" : "box_iou_rotated_f32");
    rt_gpu_launch(&gpu, p.is_aligned ? "aligned" : "pairs", tiles, 1, BOX_PAIRS_THREADS, &p);
    return rt_gpu_end(&gpu);
}
