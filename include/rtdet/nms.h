/* Non-maximum suppression of upright boxes. */
#ifndef RTDET_NMS_H
#define RTDET_NMS_H

#include "rtdet/core.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct rtdet_nms_options {
    size_t struct_size;
    double iou_threshold;        /* a kept box suppresses those whose IoU with it is above this */
    double score_threshold;      /* only boxes that score above this take part... */
    int32_t use_score_threshold; /* ...if this is not 0 */
    int32_t offset;              /* added to widths and heights: 0, or 1 for inclusive pixels */
    /* Not 0: test intersection > iou_threshold * union, as mmcv does on a GPU. That rounds
     * differently from the quotient. */
    int32_t cross_multiply;
} rtdet_nms_options;

/* Greedy NMS: visits boxes by falling score, and keeps each that no kept box suppresses.
 * Equal scores go by index, and NaN scores rank first.
 *
 *           one image   a batch
 *   boxes   [n, 4]      [b, n, 4]   x1 y1 x2 y2, of any float type
 *   scores  [n]         [b, n]      of any float type
 *   labels  [n]         [b, n]      int32 or int64, or NULL; only equal labels suppress each other
 *   keep    [m]         [b, m]      int32 or int64: the first m kept indices, then -1
 *   count   [] or [1]   [b]         int32 or int64: how many indices keep holds
 *
 * m = n has room for every result. */
RTDET_API rtdet_status rtdet_nms(const rtdet_tensor *boxes, const rtdet_tensor *scores,
                                 const rtdet_tensor *labels, const rtdet_tensor *keep,
                                 const rtdet_tensor *count, const rtdet_nms_options *options,
                                 const rtdet_queue *queue);

RTDET_API rtdet_status rtdet_nms_workspace(const rtdet_tensor *boxes,
                                           const rtdet_nms_options *options, size_t *bytes);

typedef struct rtdet_nms_match_options {
    size_t struct_size;
    double iou_threshold; /* a kept box claims those whose IoU with it is at least this */
    int32_t offset;       /* as for rtdet_nms */
} rtdet_nms_match_options;

/* Greedy NMS that says which box suppressed which. For host tensors only.
 *
 *   boxes    [n, 4]  and scores [n], as for rtdet_nms
 *   members  [n]     int32 or int64: each kept box, followed by those it was first to suppress
 *   sizes    [n]     int32 or int64: the length of each such group, then 0 */
RTDET_API rtdet_status rtdet_nms_match(const rtdet_tensor *boxes, const rtdet_tensor *scores,
                                       const rtdet_tensor *members, const rtdet_tensor *sizes,
                                       const rtdet_nms_match_options *options,
                                       const rtdet_queue *queue);
RTDET_API rtdet_status rtdet_nms_match_workspace(
    const rtdet_tensor *boxes, const rtdet_tensor *scores, const rtdet_tensor *members,
    const rtdet_tensor *sizes, const rtdet_nms_match_options *options, size_t *bytes);

#ifdef __cplusplus
}
#endif
#endif
