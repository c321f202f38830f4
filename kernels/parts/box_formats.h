/* Boxes as corners, from the forms that people store; and gradients back. For GPU and host. */
#ifndef RT_BOX_FORMATS_H
#define RT_BOX_FORMATS_H

#include "kernels/parts/box.h"

/* As RTDET_BOX_XYXY and its kin. */
enum { RT_CORNERS, RT_CORNER_AND_SIZE, RT_CENTRE_AND_SIZE };

RT_FN rt_box rt_as_corners(rt_box box, int format)
{
    if (format != RT_CORNERS) {
        const rt_real x = box.x1, y = box.y1, width = box.x2, height = box.y2;
        const int is_centred = format == RT_CENTRE_AND_SIZE;
        box.x1 = is_centred ? x - width / 2 : x;
        box.y1 = is_centred ? y - height / 2 : y;
        box.x2 = x + (is_centred ? width / 2 : width);
        box.y2 = y + (is_centred ? height / 2 : height);
    }
    return box;
}

/* The gradient by a stored box, from that by its corners. */
RT_FN rt_box rt_by_stored(rt_box by, int format)
{
    const int has_size = format != RT_CORNERS, is_centred = format == RT_CENTRE_AND_SIZE;
    const rt_box stored = {has_size ? by.x1 + by.x2 : by.x1, has_size ? by.y1 + by.y2 : by.y1,
                           is_centred ? (by.x2 - by.x1) / 2 : by.x2,
                           is_centred ? (by.y2 - by.y1) / 2 : by.y2};
    return stored;
}

/* To a tensor [images, boxes, 4]. */
RT_FN void rt_store_box(const rt_view *boxes, rt_i64 image, int index, rt_box box)
{
    const rt_i64 at = image * boxes->stride[0] + index * boxes->stride[1], step = boxes->stride[2];
    rt_store_real(boxes, at, box.x1);
    rt_store_real(boxes, at + step, box.y1);
    rt_store_real(boxes, at + 2 * step, box.x2);
    rt_store_real(boxes, at + 3 * step, box.y2);
}

/* How much the lesser of two numbers follows the first. Equals share, as in torch. */
RT_FN rt_real rt_follows(rt_real first, rt_real second)
{
    return first < second ? 1.0f : first == second ? 0.5f : 0.0f;
}

#endif
