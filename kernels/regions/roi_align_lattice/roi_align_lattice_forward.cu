// The lattice RoIAlign, forward.
#include "kernels/regions/roi_align_lattice/roi_align_lattice_geometry.h"

#include "kernels/regions/sampling_forward.cuh"
