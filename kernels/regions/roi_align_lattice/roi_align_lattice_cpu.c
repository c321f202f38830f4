/* The lattice RoIAlign, on the host. */
#include "kernels/regions/roi_align_lattice/roi_align_lattice_geometry.h"

#include "kernels/regions/sampling_cpu.h"

int RT_TYPED(roi_align_lattice_cpu)(const sampling_params *p, int is_backward)
{
    return sample_on_host(p, is_backward);
}
