/* Deformable RoI pooling, on the host. */
#include "kernels/regions/deform_roi_pool/deform_roi_pool_geometry.h"

#include "kernels/regions/sampling_cpu.h"

int RT_TYPED(deform_roi_pool_cpu)(const sampling_params *p, int is_backward)
{
    return sample_on_host(p, is_backward);
}
