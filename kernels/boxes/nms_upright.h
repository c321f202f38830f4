/* Upright boxes, as NMS takes them. */
#ifndef NMS_UPRIGHT_H
#define NMS_UPRIGHT_H

#include "kernels/boxes/nms_math.h"
#include "kernels/parts/box.h"

typedef rt_box nms_shape;

RT_FN nms_shape nms_load_shape(const nms_params *p, int image, int index)
{
    return rt_load_box(&p->boxes, image, index);
}

/* A NaN overlap suppresses nothing. */
RT_FN int nms_overlaps(nms_shape a, nms_shape b, nms_rule rule)
{
    const rt_real shared = rt_shared_area(a, b, rule.offset);
    const rt_real either = rt_box_area(a, rule.offset) + rt_box_area(b, rule.offset) - shared;
    /* Beside an inverted box the union can be negative, which would turn the inequality. */
    if (rule.cross_multiply && shared > 0)
        return shared > rt_mul(rule.threshold, either);
    return shared / either > rule.threshold;
}

#endif
