// Rotated RoIAlign, forward.
#include "kernels/roi_align_rotated/roi_align_rotated_geometry.h"

#include "kernels/sampling/sampling_forward.cuh"
