/* The boxes of DETR's queries and targets. */
#ifndef DETR_BOXES_H
#define DETR_BOXES_H

#include "kernels/parts/penalized_iou.h"

/* One layer of a tensor [layers, images, queries, 4]. */
RT_FN rt_view layer_of(const rt_operand *tensor, rt_i64 layer)
{
    rt_view view = tensor->view;
    view.data = (char *)view.data + layer * view.stride[0] * rt_type_size(view.type);
    RT_UNROLL
    for (int dim = 0; dim < 3; dim++)
        view.stride[dim] = tensor->view.stride[dim + 1];
    return view;
}

RT_FN rt_box load_query_box(const rt_operand *boxes, rt_i64 layer, int image, int query)
{
    const rt_view view = layer_of(boxes, layer);
    return rt_load_box(&view, image, query);
}

RT_FN rt_box corners_of(rt_box centred)
{
    return rt_as_corners(centred, RT_CENTRE_AND_SIZE);
}

RT_FN rt_real l1_distance(rt_box a, rt_box b)
{
    return rt_abs(a.x1 - b.x1) + rt_abs(a.y1 - b.y1) + rt_abs(a.x2 - b.x2) + rt_abs(a.y2 - b.y2);
}

#endif
