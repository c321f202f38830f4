/* Upright boxes, for GPU and host. No product here is fused, so decisions on them are the same
 * everywhere. `offset` is added to every width and height. */
#ifndef RT_BOX_H
#define RT_BOX_H

#include "kernels/base/real.h"

typedef struct rt_box {
    rt_real x1, y1, x2, y2;
} rt_box;

/* Integer boxes go to the float64 modules alone. */
#define rt_load_coordinate RT_BY_REAL(rt_load_real, rt_load_number)

/* From a tensor [images, boxes, 4]. */
RT_FN rt_box rt_load_box(const rt_view *boxes, rt_i64 image, int index)
{
#ifdef __cplusplus
    struct alignas(16) aligned_box {
        rt_box box;
    };
    const rt_real *first =
        (const rt_real *)boxes->data + (image * boxes->stride[0] + index * boxes->stride[1]);
    if (boxes->type == RT_TYPE && boxes->stride[2] == 1 && (rt_u64)first % 16 == 0) {
        const aligned_box whole = *(const aligned_box *)first;
        return whole.box;
    }
#endif
    const rt_i64 at = image * boxes->stride[0] + index * boxes->stride[1], step = boxes->stride[2];
    const rt_box box = {rt_load_coordinate(boxes, at), rt_load_coordinate(boxes, at + step),
                        rt_load_coordinate(boxes, at + 2 * step),
                        rt_load_coordinate(boxes, at + 3 * step)};
    return box;
}

/* NaN if a coordinate is. */
RT_FN rt_real rt_box_area(rt_box box, rt_real offset)
{
    return rt_mul(box.x2 - box.x1 + offset, box.y2 - box.y1 + offset);
}

/* Along one axis; negative if there is a gap. */
RT_FN rt_real rt_shared_length(rt_real a1, rt_real a2, rt_real b1, rt_real b2, rt_real offset)
{
    return rt_lesser(a2, b2) - rt_greater(a1, b1) + offset;
}

RT_FN rt_real rt_shared_area(rt_box a, rt_box b, rt_real offset)
{
    return rt_mul(rt_greater(rt_shared_length(a.x1, a.x2, b.x1, b.x2, offset), 0),
                  rt_greater(rt_shared_length(a.y1, a.y2, b.y1, b.y2, offset), 0));
}

/* NaN if a coordinate is, or if the union is empty. */
RT_FN rt_real rt_box_iou(rt_box a, rt_box b, rt_real offset)
{
    const rt_real shared = rt_shared_area(a, b, offset);
    return shared / (rt_box_area(a, offset) + rt_box_area(b, offset) - shared);
}

#endif
