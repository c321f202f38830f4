/* How much upright boxes overlap. */
#ifndef RTDET_BOX_IOU_H
#define RTDET_BOX_IOU_H

#include "rtdet/core.h"

#ifdef __cplusplus
extern "C" {
#endif

/* What the intersection is divided by. */
enum { RTDET_OVER_UNION = 0, RTDET_OVER_FIRST = 1 };

enum { RTDET_BOX_XYXY = 0, RTDET_BOX_XYWH = 1, RTDET_BOX_CXCYWH = 2 };

typedef struct rtdet_box_iou_options {
    size_t struct_size;
    int32_t mode;    /* RTDET_OVER_* */
    int32_t aligned; /* not 0: box i of the first set with box i of the second alone */
    int32_t offset;  /* added to widths and heights: 0, or 1 for inclusive pixels */
    int32_t format;  /* RTDET_BOX_* */
} rtdet_box_iou_options;

/*            pairwise  aligned
 *   boxes1   [n, 4]    [n, 4]   of any float type
 *   boxes2   [m, 4]    [n, 4]
 *   iou      [n, m]    [n]      float64 if either set is, else float32
 *
 * All three may have a batch dimension in front. Boxes that share no area give 0, even empty ones.
 */
RTDET_API rtdet_status rtdet_box_iou_forward(const rtdet_tensor *boxes1, const rtdet_tensor *boxes2,
                                             const rtdet_tensor *iou,
                                             const rtdet_box_iou_options *options,
                                             const rtdet_queue *queue);
RTDET_API rtdet_status rtdet_box_iou_forward_workspace(const rtdet_tensor *boxes1,
                                                       const rtdet_tensor *boxes2,
                                                       const rtdet_tensor *iou,
                                                       const rtdet_box_iou_options *options,
                                                       size_t *bytes);

/* Overwrites the gradients, which may be of any float type. Either may be NULL. */
RTDET_API rtdet_status rtdet_box_iou_backward(
    const rtdet_tensor *grad_iou, const rtdet_tensor *boxes1, const rtdet_tensor *boxes2,
    const rtdet_tensor *grad_boxes1, const rtdet_tensor *grad_boxes2,
    const rtdet_box_iou_options *options, const rtdet_queue *queue);
RTDET_API rtdet_status rtdet_box_iou_backward_workspace(
    const rtdet_tensor *grad_iou, const rtdet_tensor *boxes1, const rtdet_tensor *boxes2,
    const rtdet_tensor *grad_boxes1, const rtdet_tensor *grad_boxes2,
    const rtdet_box_iou_options *options, size_t *bytes);

#ifdef __cplusplus
}
#endif
#endif
