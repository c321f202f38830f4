/* IoU and IoF of upright boxes, and their gradients: for GPU and host. */
#ifndef BOX_IOU_MATH_H
#define BOX_IOU_MATH_H

#include "kernels/boxes/box_iou/box_iou_params.h"
#include "kernels/boxes/pair_values.h"
#include "kernels/parts/box_formats.h"

typedef struct measured_box {
    rt_box box;
    rt_real area;   /* as far as it counts towards the divisor */
    rt_real poison; /* NaN if a coordinate is, else 0 */
} measured_box;

RT_FN measured_box load_measured(const box_pairs *p, int side, rt_i64 image, int index)
{
    const rt_box box = rt_as_corners(rt_load_box(&p->boxes[side], image, index), p->format);
    const rt_real area = rt_box_area(box, (rt_real)p->offset);
    const measured_box measured = {box, p->is_over_first && side == 1 ? 0 : area,
                                   area != area ? area : 0};
    return measured;
}

RT_FN rt_real unclamped_whole(const box_pairs *p, measured_box a, measured_box b, rt_real shared)
{
    return a.area + b.area - (p->is_over_first ? 0.0f : 1.0f) * shared;
}

RT_FN rt_real overlap_of(const box_pairs *p, measured_box a, measured_box b)
{
    const rt_real offset = (rt_real)p->offset;
    const rt_real width = rt_shared_length(a.box.x1, a.box.x2, b.box.x1, b.box.x2, offset);
    const rt_real height = rt_shared_length(a.box.y1, a.box.y2, b.box.y1, b.box.y2, offset);
    const rt_real shared = rt_mul(rt_greater(width, 0), height);
    rt_real overlap = a.poison + b.poison;
    /* Most pairs are apart, and a GPU divides 0 slowly. */
    if (shared > 0)
        overlap += shared / rt_greater(unclamped_whole(p, a, b, shared), offset);
    return overlap;
}

/* Adds the gradient of one pair to the corners of the box `own`, which is of set `side`. */
RT_FN void add_pair_gradient(const box_pairs *p, int side, measured_box own, measured_box other,
                             rt_real grad, rt_box *sums)
{
    const rt_real offset = (rt_real)p->offset;
    const rt_box a = own.box, b = other.box;
    const rt_real width = rt_shared_length(a.x1, a.x2, b.x1, b.x2, offset);
    const rt_real height = rt_shared_length(a.y1, a.y2, b.y1, b.y2, offset);
    const rt_real shared = width * height;
    const rt_real whole = unclamped_whole(p, own, other, shared) + own.poison + other.poison;
    if (!(width >= 0 && height >= 0 && whole > 0))
        return;
    const rt_real by_whole = whole < offset ? 0 : -grad * (shared / whole) / whole;
    const rt_real by_shared = grad / rt_greater(whole, offset) - (p->is_over_first ? 0 : by_whole);
    const rt_real by_area = p->is_over_first && side == 1 ? 0 : by_whole;
    const rt_real by_width = by_area * (a.y2 - a.y1 + offset),
                  by_height = by_area * (a.x2 - a.x1 + offset);
    sums->x1 -= by_shared * height * rt_follows(b.x1, a.x1) + by_width;
    sums->y1 -= by_shared * width * rt_follows(b.y1, a.y1) + by_height;
    sums->x2 += by_shared * height * rt_follows(a.x2, b.x2) + by_width;
    sums->y2 += by_shared * width * rt_follows(a.y2, b.y2) + by_height;
}

/* Of a box of set p->side, from every `step`th box of the other set. */
RT_FN rt_box corner_gradient(const box_pairs *p, rt_i64 image, int index, int first, int step)
{
    const int side = p->side, end = p->is_aligned ? index + 1 : p->counts[1 - side];
    const measured_box own = load_measured(p, side, image, index);
    rt_box sums = {0, 0, 0, 0};
    for (int other = p->is_aligned ? index : first; other < end; other += step) {
        const rt_i64 at =
            side == 0 ? pair_offset(p, image, index, other) : pair_offset(p, image, other, index);
        add_pair_gradient(p, side, own, load_measured(p, 1 - side, image, other), load_pair(p, at),
                          &sums);
    }
    return sums;
}

RT_FN void store_gradient(const box_pairs *p, rt_i64 image, int index, rt_box by)
{
    rt_store_box(&p->grad_boxes[p->side], image, index, rt_by_stored(by, p->format));
}

#endif
