// The lattice RoIAlign, forward.
#include "kernels/roi_align_lattice/roi_align_lattice_geometry.h"

#include "kernels/sampling/sampling_forward.cuh"
