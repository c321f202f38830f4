/* Chooses the levels for multi-level RoIAlign, on the host. */
#include "kernels/regions/roi_align/roi_levels.h"

void RT_TYPED(roi_deal_cpu)(const roi_level_params *p)
{
    for (int roi = 0; roi < p->roi_count; roi++)
        roi_deal(p, roi);
}
