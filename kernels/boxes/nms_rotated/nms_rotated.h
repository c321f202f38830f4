/* Rotated boxes, as NMS takes them. */
#ifndef NMS_ROTATED_H
#define NMS_ROTATED_H

#include "kernels/boxes/nms_math.h"
#include "kernels/boxes/rotated_box.h"

typedef rt_rotated_box nms_shape;

RT_FN nms_shape nms_load_shape(const nms_params *p, int image, int index)
{
    return rt_load_rotated_box(&p->boxes, image, index, p->quarter_turn);
}

RT_FN int nms_overlaps(nms_shape a, nms_shape b, nms_rule rule)
{
    return rt_rotated_iou(a, b, 0) > rule.threshold;
}

#endif
