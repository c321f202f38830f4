// The lattice RoIAlign, backward.
#include "kernels/regions/roi_align_lattice/roi_align_lattice_geometry.h"

#include "kernels/regions/sampling_backward.cuh"
