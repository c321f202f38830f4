/* What the Soft-NMS kernel and the host version are given. */
#ifndef SOFT_NMS_PARAMS_H
#define SOFT_NMS_PARAMS_H

#include "kernels/boxes/nms_params.h"

#define SOFT_NMS_THREADS 512
/* Up to this many boxes are one list, whatever their labels. More have a list for each label. */
#define SOFT_NMS_FEW_BOXES 1024
/* A candidate, and two places in lists of those to remove. */
#define SOFT_NMS_BOX_BYTES(type) ((type) == RT_F64 ? 64 : 40)
/* Beside it in the workspace: an emission, and the progress of a list. */
#define SOFT_NMS_WORKSPACE_BYTES(type) (SOFT_NMS_BOX_BYTES(type) + ((type) == RT_F64 ? 40 : 32))
/* Few boxes lie in shared memory if they fit here. */
#define SOFT_NMS_SHARED_BYTES (47 << 10)

/* A display's watchdog ends a long launch. So in one a block looks at only this many boxes, an
 * estimated 35 ms on an H100. A turn counts for a few more. */
#define SOFT_NMS_LAUNCH_WORK (1 << 25)
#define SOFT_NMS_TURN_WORK 1024

#define DECAY_LINEAR 1
#define DECAY_GAUSSIAN 2

typedef struct soft_nms_params {
    nms_params nms;
    rt_view kept_scores;
    int method, is_strict, goes_by_label;
    double sigma, min_score;
    int *leaders; /* the best box of each image */
} soft_nms_params;

#endif
