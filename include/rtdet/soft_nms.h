/* Soft-NMS: lowers the scores of overlapping boxes, where NMS would drop them. */
#ifndef RTDET_SOFT_NMS_H
#define RTDET_SOFT_NMS_H

#include "rtdet/core.h"

#ifdef __cplusplus
extern "C" {
#endif

/* What an overlap multiplies a score by. */
enum {
    RTDET_SOFT_NMS_HARD = 0,    /* 0 from the threshold on */
    RTDET_SOFT_NMS_LINEAR = 1,  /* 1 - IoU from the threshold on */
    RTDET_SOFT_NMS_GAUSSIAN = 2 /* exp(-IoU^2 / sigma) */
};

typedef struct rtdet_soft_nms_options {
    size_t struct_size;
    double iou_threshold, sigma;
    double min_score; /* a box whose score falls below this is dropped */
    int32_t method;   /* RTDET_SOFT_NMS_* */
    int32_t offset;   /* as for rtdet_nms */
    /* 0: as in mmcv. Else as in mmdet 1: an IoU must be above the threshold, and only a box that
     * meets the emitted one can be dropped. */
    int32_t strict;
} rtdet_soft_nms_options;

/* Emits the box with the highest score, lowers the others' scores, and repeats.
 *
 * The tensors are as for rtdet_nms. kept_scores has keep's shape and any float type. It takes the
 * score that each box had when it was emitted, then 0. */
RTDET_API rtdet_status rtdet_soft_nms(const rtdet_tensor *boxes, const rtdet_tensor *scores,
                                      const rtdet_tensor *labels, const rtdet_tensor *keep,
                                      const rtdet_tensor *kept_scores, const rtdet_tensor *count,
                                      const rtdet_soft_nms_options *options,
                                      const rtdet_queue *queue);
RTDET_API rtdet_status rtdet_soft_nms_workspace(
    const rtdet_tensor *boxes, const rtdet_tensor *scores, const rtdet_tensor *labels,
    const rtdet_tensor *keep, const rtdet_tensor *kept_scores, const rtdet_tensor *count,
    const rtdet_soft_nms_options *options, size_t *bytes);

#ifdef __cplusplus
}
#endif
#endif
