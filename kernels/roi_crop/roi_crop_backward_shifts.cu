// RoI crop: the gradient of the grid.
#include "kernels/roi_crop/roi_crop_geometry.h"

#include "kernels/sampling/sampling_shifts.cuh"
