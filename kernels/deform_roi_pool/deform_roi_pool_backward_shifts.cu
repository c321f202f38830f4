// Deformable RoI pooling: the gradient of the offsets.
#include "kernels/deform_roi_pool/deform_roi_pool_geometry.h"

#include "kernels/sampling/sampling_shifts.cuh"
