// RoI crop, backward.
#include "kernels/regions/roi_crop/roi_crop_geometry.h"

#include "kernels/regions/sampling_backward.cuh"
