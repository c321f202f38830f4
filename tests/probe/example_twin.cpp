#include "examples/own_kernels/scale.cu" // NOLINT(bugprone-suspicious-include)

EMULATE(scale_boxes, 1024)
