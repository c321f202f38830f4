/* Chooses the levels for multi-level RoIAlign, on the host. */
#include "kernels/regions/roi_align/roi_levels.h"
#include "ops/host_call.h"

RT_HOST_VERSION(roi_deal_cpu, roi_level_params)
{
    (void)check;
    for (int roi = 0; roi < p->roi_count; roi++)
        roi_deal(p, roi);
    return 1;
}
