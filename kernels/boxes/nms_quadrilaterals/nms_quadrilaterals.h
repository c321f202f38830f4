/* Quadrilaterals, as NMS takes them. */
#ifndef NMS_QUADRILATERALS_H
#define NMS_QUADRILATERALS_H

#include "kernels/boxes/nms_math.h"
#include "kernels/parts/polygon.h"

typedef struct nms_shape {
    rt_vertex at[4];
} nms_shape;

RT_FN nms_shape nms_load_shape(const nms_params *p, int image, int index)
{
    nms_shape shape;
    RT_UNROLL
    for (int i = 0; i < 4; i++)
        shape.at[i] = rt_load_vertex(&p->boxes, image, index, i);
    return shape;
}

RT_FN int nms_overlaps(nms_shape a, nms_shape b, nms_rule rule)
{
    if (!rt_bounds_overlap(rt_bounds_of(a.at, 4), rt_bounds_of(b.at, 4)))
        return rule.threshold < 0;
    return rt_polygon_iou(rt_polygon_of(a.at, 4), rt_polygon_of(b.at, 4), 0) > rule.threshold;
}

#endif
