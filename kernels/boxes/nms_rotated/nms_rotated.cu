// NMS of rotated boxes. A block takes 32 boxes, a box to a lane: first to rank them (nms_rank.cuh),
// and then to decide them against the better ones (nms_suppress.cuh).
#include "kernels/boxes/nms_core.cuh"
#include "kernels/boxes/nms_rotated/nms_rotated.h"

// A box's core is the upright box around it, whatever the threshold.
RT_FN box_core core_of(nms_shape box, nms_rule rule)
{
    if (rule.threshold < 0)
        return core_that_touches_all();
    const rt_real reach = 1 + (rt_real)1e-5;
    const rt_real dx = rt_half_span(box, RT_X) * reach + rt_abs(box.x) * (rt_real)1e-6;
    const rt_real dy = rt_half_span(box, RT_Y) * reach + rt_abs(box.y) * (rt_real)1e-6;
    return {(float)(box.x - dx), (float)(box.y - dy), (float)(box.x + dx), (float)(box.y + dy)};
}

#include "kernels/boxes/nms_suppress.cuh"
