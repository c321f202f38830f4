/* What the Soft-NMS kernel and the host version are given. */
#ifndef SOFT_NMS_PARAMS_H
#define SOFT_NMS_PARAMS_H

#include "kernels/boxes/nms_params.h"

#define SOFT_NMS_THREADS 512
/* A candidate, and two places in lists of those to remove. */
#define SOFT_NMS_BOX_BYTES(type) ((type) == RT_F64 ? 64 : 40)
/* An image's state lies in shared memory if it fits here, and else in the workspace. */
#define SOFT_NMS_SHARED_BYTES (47 << 10)

#define DECAY_LINEAR 1
#define DECAY_GAUSSIAN 2

typedef struct soft_nms_params {
    nms_params nms;
    rt_view kept_scores;
    int method, is_strict;
    double sigma, min_score;
} soft_nms_params;

#endif
