// RoI crop: the gradient of the grid.
#include "kernels/regions/roi_crop/roi_crop_geometry.h"

#include "kernels/regions/sampling_shifts.cuh"
