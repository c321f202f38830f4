// Chooses the levels for multi-level RoIAlign, a thread to an RoI.
#include "kernels/base/device.cuh"
#include "kernels/regions/roi_align/roi_levels.h"

RT_KERNEL(deal, ROI_DEAL_THREADS, 1, const roi_level_params p)
{
    if (rt_thread_index() < p.roi_count)
        roi_deal(&p, (int)rt_thread_index());
}
