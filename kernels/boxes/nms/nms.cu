// NMS of upright boxes. A block takes 32 boxes, a box to a lane: first to rank them (nms_rank.cuh),
// and then to decide them against the better ones (nms_suppress.cuh).
#include "kernels/boxes/nms_upright_core.cuh"

#include "kernels/boxes/nms_suppress.cuh"
