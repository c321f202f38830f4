// The lattice RoIAlign, backward.
#include "kernels/roi_align_lattice/roi_align_lattice_geometry.h"

#include "kernels/sampling/sampling_backward.cuh"
