// Deformable RoI pooling: the gradient of the offsets.
#include "kernels/regions/deform_roi_pool/deform_roi_pool_geometry.h"

#include "kernels/regions/sampling_shifts.cuh"
