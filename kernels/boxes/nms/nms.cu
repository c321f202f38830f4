// NMS of upright boxes.
#include "kernels/boxes/nms/nms_upright_core.cuh"

#include "kernels/boxes/nms_suppress.cuh"
