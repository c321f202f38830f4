// Deformable RoI pooling, backward.
#include "kernels/deform_roi_pool/deform_roi_pool_geometry.h"

#include "kernels/sampling/sampling_backward.cuh"
