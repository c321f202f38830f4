// NMS of quadrilaterals. A block takes 32 of them, one to a lane: first to rank them
// (nms_rank.cuh), and then to decide them against the better ones (nms_suppress.cuh).
#include "kernels/boxes/nms_core.cuh"
#include "kernels/boxes/nms_quadrilaterals/nms_quadrilaterals.h"

// A core is the upright box around it, whatever the threshold.
RT_FN box_core core_of(nms_shape shape, nms_rule rule)
{
    if (rule.threshold < 0)
        return core_that_touches_all();
    const rt_bounds bounds = rt_bounds_of(shape.at, 4);
    return {(float)bounds.x1, (float)bounds.y1, (float)bounds.x2, (float)bounds.y2};
}

#include "kernels/boxes/nms_suppress.cuh"
