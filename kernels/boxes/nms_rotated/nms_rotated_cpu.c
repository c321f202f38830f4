/* NMS of rotated boxes, on the host. */
#include "kernels/boxes/nms_rotated/nms_rotated.h"

#include "kernels/boxes/nms_greedy.h"

int RT_TYPED(nms_rotated_cpu)(const nms_params *p)
{
    return suppress_on_host(p);
}
