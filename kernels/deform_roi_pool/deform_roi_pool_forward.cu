// Deformable RoI pooling, forward.
#include "kernels/deform_roi_pool/deform_roi_pool_geometry.h"

#include "kernels/sampling/sampling_forward.cuh"
