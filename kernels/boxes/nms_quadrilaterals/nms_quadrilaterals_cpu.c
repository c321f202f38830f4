/* NMS of quadrilaterals, on the host. */
#include "kernels/boxes/nms_quadrilaterals/nms_quadrilaterals.h"

#define NMS_IS_CHEAP 0
#include "kernels/boxes/nms_greedy.h"

RT_HOST_VERSION(nms_quadrilaterals_cpu, nms_params)
{
    return suppress_on_host(check, p);
}
