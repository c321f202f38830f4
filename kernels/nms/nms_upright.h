/* Upright boxes, as NMS takes them. */
#ifndef NMS_UPRIGHT_H
#define NMS_UPRIGHT_H

#include "kernels/common/box.h"
#include "kernels/nms/nms_math.h"

typedef rt_box nms_shape;

RT_FN nms_shape nms_load_shape(const nms_params *p, int image, int index)
{
    return rt_load_box(&p->boxes, image, index);
}

/* A NaN overlap suppresses nothing. */
RT_FN int nms_overlaps(nms_shape a, nms_shape b, rt_real offset, rt_real threshold)
{
    return rt_box_iou(a, b, offset) > threshold;
}

#endif
