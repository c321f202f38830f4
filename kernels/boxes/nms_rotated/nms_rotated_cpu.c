/* NMS of rotated boxes, on the host. */
#include "kernels/boxes/nms_rotated/nms_rotated.h"

#define NMS_IS_CHEAP 0
#include "kernels/boxes/nms_greedy.h"

RT_HOST_VERSION(nms_rotated_cpu, nms_params)
{
    return suppress_on_host(check, p);
}
