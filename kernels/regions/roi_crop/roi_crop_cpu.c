/* RoI crop, on the host. */
#include "kernels/regions/roi_crop/roi_crop_geometry.h"

#include "kernels/regions/sampling_cpu.h"

int RT_TYPED(roi_crop_cpu)(const sampling_params *p, int is_backward)
{
    return sample_on_host(p, is_backward);
}
