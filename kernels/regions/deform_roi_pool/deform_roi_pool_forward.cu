// Deformable RoI pooling, forward.
#include "kernels/regions/deform_roi_pool/deform_roi_pool_geometry.h"

#include "kernels/regions/sampling_forward.cuh"
