/* What the NMS kernels and the host version are given. */
#ifndef NMS_PARAMS_H
#define NMS_PARAMS_H

#include "kernels/base/types.h"

/* Boxes are ranked within runs of this many, and the runs are then merged. */
#define NMS_RUN 2048
#define NMS_RANK_THREADS 256
#define NMS_SUPPRESS_THREADS 512

/* Beside a box are stored its core and its label. */
#define NMS_EXTRA_BYTES 24

/* Byte offsets into the workspace. Each array has a row for every image. */
typedef struct nms_layout {
    rt_i64 run_keys, run_indices; /* rt_u64 and int: the boxes of each run, in their order */
    rt_i64 order;                 /* int: the box of each rank, or -1 if it scores too low */
    rt_i64 ranked;                /* ranked_group for each group */
    rt_i64 verdicts;              /* rt_u64 for each group */
    rt_i64 is_full;               /* int for each image: `keep` has no more room */
    rt_i64 tickets;               /* one counter */
} nms_layout;

/* Tensors are seen as a batch, even of one image. */
typedef struct nms_params {
    rt_view boxes, scores, labels, keep, count;
    int images, boxes_per_image, max_output;
    int groups; /* of RT_WARP boxes, in an image; at least 1 */
    int offset, use_score_threshold, cross_multiply;
    double iou_threshold, score_threshold;
    double quarter_turn; /* rotated boxes only */
    char *workspace;
    nms_layout layout;
} nms_params;

#endif
