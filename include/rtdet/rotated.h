/* IoU, NMS and RoIAlign for rotated boxes: (centre x, centre y, width, height, angle). */
#ifndef RTDET_ROTATED_H
#define RTDET_ROTATED_H

#include "rtdet/box_iou.h"

#ifdef __cplusplus
extern "C" {
#endif

/* What an angle means, on an image whose y points down. There is no default. */
enum {
    RTDET_RADIANS_CW = 1,  /* mmcv's IoU and NMS */
    RTDET_RADIANS_CCW = 2, /* mmcv's RoIAlign */
    RTDET_DEGREES_CW = 3,
    RTDET_DEGREES_CCW = 4 /* detectron2 */
};

typedef struct rtdet_box_iou_rotated_options {
    size_t struct_size;
    int32_t angle;   /* RTDET_RADIANS_* or RTDET_DEGREES_* */
    int32_t mode;    /* RTDET_OVER_* */
    int32_t aligned; /* not 0: box i of the first set with box i of the second alone */
} rtdet_box_iou_rotated_options;

/* As rtdet_box_iou_forward, for boxes [n, 5]. The result is from 0 to 1. It is 0 for a box with an
 * area below 1e-14, or a number that is not finite. */
RTDET_API rtdet_status rtdet_box_iou_rotated(const rtdet_tensor *boxes1, const rtdet_tensor *boxes2,
                                             const rtdet_tensor *iou,
                                             const rtdet_box_iou_rotated_options *options,
                                             const rtdet_queue *queue);
RTDET_API rtdet_status rtdet_box_iou_rotated_workspace(const rtdet_tensor *boxes1,
                                                       const rtdet_tensor *boxes2,
                                                       const rtdet_tensor *iou,
                                                       const rtdet_box_iou_rotated_options *options,
                                                       size_t *bytes);

typedef struct rtdet_nms_rotated_options {
    size_t struct_size;
    double iou_threshold, score_threshold; /* these three are as for rtdet_nms */
    int32_t use_score_threshold;
    int32_t angle;
} rtdet_nms_rotated_options;

/* As rtdet_nms, for boxes [n, 5] or [b, n, 5]. */
RTDET_API rtdet_status rtdet_nms_rotated(const rtdet_tensor *boxes, const rtdet_tensor *scores,
                                         const rtdet_tensor *labels, const rtdet_tensor *keep,
                                         const rtdet_tensor *count,
                                         const rtdet_nms_rotated_options *options,
                                         const rtdet_queue *queue);
RTDET_API rtdet_status rtdet_nms_rotated_workspace(
    const rtdet_tensor *boxes, const rtdet_tensor *scores, const rtdet_tensor *labels,
    const rtdet_tensor *keep, const rtdet_tensor *count, const rtdet_nms_rotated_options *options,
    size_t *bytes);

typedef struct rtdet_roi_align_rotated_options {
    size_t struct_size;
    double spatial_scale;
    int32_t sampling_ratio; /* samples per bin and axis, up to 1024; 0 or less: ceil(bin size) */
    int32_t aligned; /* not 0: centres move by -1/2. 0: they do not, and sides are at least 1. */
    int32_t angle;
    int32_t deterministic; /* not 0: gradients must repeat bit for bit */
} rtdet_roi_align_rotated_options;

/* As rtdet_roi_align_forward with average pooling, for rois [k, 6]: an image index and a box. */
RTDET_API rtdet_status rtdet_roi_align_rotated_forward(
    const rtdet_tensor *input, const rtdet_tensor *rois, const rtdet_tensor *output,
    const rtdet_roi_align_rotated_options *options, const rtdet_queue *queue);
RTDET_API rtdet_status rtdet_roi_align_rotated_forward_workspace(
    const rtdet_tensor *input, const rtdet_tensor *rois, const rtdet_tensor *output,
    const rtdet_roi_align_rotated_options *options, size_t *bytes);

/* Overwrites all of grad_input. */
RTDET_API rtdet_status rtdet_roi_align_rotated_backward(
    const rtdet_tensor *grad_output, const rtdet_tensor *rois, const rtdet_tensor *grad_input,
    const rtdet_roi_align_rotated_options *options, const rtdet_queue *queue);
RTDET_API rtdet_status rtdet_roi_align_rotated_backward_workspace(
    const rtdet_tensor *grad_output, const rtdet_tensor *rois, const rtdet_tensor *grad_input,
    const rtdet_roi_align_rotated_options *options, size_t *bytes);

#ifdef __cplusplus
}
#endif
#endif
