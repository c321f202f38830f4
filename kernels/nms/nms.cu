// NMS of upright boxes.
#include "kernels/nms/nms_upright_core.cuh"

#include "kernels/nms/nms_suppress.cuh"
