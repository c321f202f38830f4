// Rotated RoIAlign, backward.
#include "kernels/regions/roi_align_rotated/roi_align_rotated_geometry.h"

#include "kernels/regions/sampling_backward.cuh"
