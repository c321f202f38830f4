// The core of an upright box.
//
// An IoU above t needs an IoU above t along each axis. That holds only if the centres are closer
// than (wa + wb) (1 - t) / (2 (1 + t)): so only if the two boxes still touch after each has shrunk
// to (1 - t) / (1 + t) of its size.
#ifndef NMS_UPRIGHT_CORE_CUH
#define NMS_UPRIGHT_CORE_CUH

#include "kernels/boxes/nms_core.cuh"
#include "kernels/boxes/nms_upright.h"

RT_FN box_core core_of(rt_box box, nms_rule rule)
{
    if (rule.threshold < 0)
        return core_that_touches_all();
    // Half of the core's share of a box. The threshold is eased by far more than an IoU's rounding.
    const rt_real eased = rt_lesser(rule.threshold, 1) * (rt_real)0.999;
    const rt_real reach = (1 - eased) / (2 + 2 * eased), offset = rule.offset;
    const rt_real width = box.x2 - box.x1 + offset, height = box.y2 - box.y1 + offset;
    if (!(width > 0 && height > 0))
        return core_that_touches_none();
    // Near the ends of the float range, the computed IoU no longer follows geometry.
    const rt_real area = width * height;
    if (!(area > (rt_real)1e-30 && area < (rt_real)1e30))
        return core_that_touches_all();

    const rt_real slack = (rt_real)1e-6;
    const rt_real x = box.x1 + width / 2, y = box.y1 + height / 2;
    const rt_real dx = width * (reach + slack) + (rt_abs(x) + offset) * slack;
    const rt_real dy = height * (reach + slack) + (rt_abs(y) + offset) * slack;
    return {(float)(x - dx), (float)(y - dy), (float)(x + dx), (float)(y + dy)};
}

#endif
