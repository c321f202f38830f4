// RoI crop, backward.
#include "kernels/roi_crop/roi_crop_geometry.h"

#include "kernels/sampling/sampling_backward.cuh"
