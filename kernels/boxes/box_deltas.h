/* A box as R-CNN's deltas from an anchor: the shift of its centre in the anchor's sides, and the
 * logarithms of its sides over those. For GPU and host. */
#ifndef BOX_DELTAS_H
#define BOX_DELTAS_H

#include "kernels/base/functions.h"
#include "kernels/parts/box_formats.h"

RT_FN rt_box centre_and_size(rt_box box)
{
    const rt_real width = box.x2 - box.x1, height = box.y2 - box.y1;
    const rt_box centred = {box.x1 + width / 2, box.y1 + height / 2, width, height};
    return centred;
}

RT_FN rt_box encoded(rt_box box, rt_box anchor, const double *weights)
{
    const rt_box to = centre_and_size(box), from = centre_and_size(anchor);
    const rt_box deltas = {(rt_real)weights[0] * (to.x1 - from.x1) / from.x2,
                           (rt_real)weights[1] * (to.y1 - from.y1) / from.y2,
                           (rt_real)weights[2] * rt_logarithm(to.x2 / from.x2),
                           (rt_real)weights[3] * rt_logarithm(to.y2 / from.y2)};
    return deltas;
}

/* The logarithms are held from `least` to `most`. */
RT_FN rt_box decoded(rt_box deltas, rt_box anchor, const double *weights, rt_real least,
                     rt_real most)
{
    const rt_box from = centre_and_size(anchor);
    const rt_box to = {
        rt_mul(deltas.x1 / (rt_real)weights[0], from.x2) + from.x1,
        rt_mul(deltas.y1 / (rt_real)weights[1], from.y2) + from.y1,
        rt_mul(rt_exp(rt_at_least(rt_at_most(deltas.x2 / (rt_real)weights[2], most), least)),
               from.x2),
        rt_mul(rt_exp(rt_at_least(rt_at_most(deltas.y2 / (rt_real)weights[3], most), least)),
               from.y2)};
    return rt_as_corners(to, RT_CENTRE_AND_SIZE);
}

#endif
