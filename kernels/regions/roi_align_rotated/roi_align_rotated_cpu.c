/* Rotated RoIAlign, on the host. */
#include "kernels/regions/roi_align_rotated/roi_align_rotated_geometry.h"

#include "kernels/regions/sampling_cpu.h"

int RT_TYPED(roi_align_rotated_cpu)(const sampling_params *p, int is_backward)
{
    return sample_on_host(p, is_backward);
}
