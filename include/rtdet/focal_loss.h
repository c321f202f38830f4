/* Focal losses: cross entropy that counts the easy examples less. */
#ifndef RTDET_FOCAL_LOSS_H
#define RTDET_FOCAL_LOSS_H

#include "rtdet/core.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { RTDET_REDUCE_NONE = 0, RTDET_REDUCE_SUM = 1, RTDET_REDUCE_MEAN = 2 };

typedef struct rtdet_focal_loss_options {
    size_t struct_size;
    double alpha;      /* from 0 to 1: the weight of positives. -1 weighs everything by 1. */
    double gamma;      /* 0 or more */
    int32_t reduction; /* RTDET_REDUCE_*. The mean is over all that RTDET_REDUCE_NONE would give. */
    int32_t first_label; /* the label of column 0: 0, or 1 as in mmdet 1 */
    /* Sigmoid only. 0: a row with a negative label is ignored. Else it is background, as in mmcv.
     */
    int32_t negative_is_background;
    /* Softmax only. Not 0: `logits` holds their softmax. The gradient is still by the logits. */
    int32_t normalized;
} rtdet_focal_loss_options;

/*   logits   [..., c]  float16, bfloat16, float32 or float64, of up to 5 dimensions
 *   targets  [...]     int32 or int64 labels; one that names no column is background. Or
 *            [..., c]  of any float type: each element's target, from 0 to 1.
 *   weight   [c]       of any float type, or NULL. For labels only: a row whose label names a
 *                      column is multiplied by that column's weight.
 *   loss     [..., c]  of the logits' type. If reduced: [] or [1], of any float type. */
RTDET_API rtdet_status rtdet_sigmoid_focal_loss_forward(
    const rtdet_tensor *logits, const rtdet_tensor *targets, const rtdet_tensor *weight,
    const rtdet_tensor *loss, const rtdet_focal_loss_options *options, const rtdet_queue *queue);
RTDET_API rtdet_status rtdet_sigmoid_focal_loss_forward_workspace(
    const rtdet_tensor *logits, const rtdet_tensor *targets, const rtdet_tensor *weight,
    const rtdet_tensor *loss, const rtdet_focal_loss_options *options, size_t *bytes);

/* grad_loss has the loss's shape and any float type; NULL stands for ones. grad_targets is for
 * dense targets, and may be NULL. */
RTDET_API rtdet_status rtdet_sigmoid_focal_loss_backward(
    const rtdet_tensor *grad_loss, const rtdet_tensor *logits, const rtdet_tensor *targets,
    const rtdet_tensor *weight, const rtdet_tensor *grad_logits, const rtdet_tensor *grad_targets,
    const rtdet_focal_loss_options *options, const rtdet_queue *queue);
RTDET_API rtdet_status rtdet_sigmoid_focal_loss_backward_workspace(
    const rtdet_tensor *grad_loss, const rtdet_tensor *logits, const rtdet_tensor *targets,
    const rtdet_tensor *weight, const rtdet_tensor *grad_logits, const rtdet_tensor *grad_targets,
    const rtdet_focal_loss_options *options, size_t *bytes);

/* As the sigmoid loss, but with logits [n, c], labels [n], and an unreduced loss [n]. A row whose
 * label names no column has no loss. */
RTDET_API rtdet_status rtdet_softmax_focal_loss_forward(
    const rtdet_tensor *logits, const rtdet_tensor *targets, const rtdet_tensor *weight,
    const rtdet_tensor *loss, const rtdet_focal_loss_options *options, const rtdet_queue *queue);
RTDET_API rtdet_status rtdet_softmax_focal_loss_forward_workspace(
    const rtdet_tensor *logits, const rtdet_tensor *targets, const rtdet_tensor *weight,
    const rtdet_tensor *loss, const rtdet_focal_loss_options *options, size_t *bytes);

RTDET_API rtdet_status rtdet_softmax_focal_loss_backward(
    const rtdet_tensor *grad_loss, const rtdet_tensor *logits, const rtdet_tensor *targets,
    const rtdet_tensor *weight, const rtdet_tensor *grad_logits,
    const rtdet_focal_loss_options *options, const rtdet_queue *queue);
RTDET_API rtdet_status rtdet_softmax_focal_loss_backward_workspace(
    const rtdet_tensor *grad_loss, const rtdet_tensor *logits, const rtdet_tensor *targets,
    const rtdet_tensor *weight, const rtdet_tensor *grad_logits,
    const rtdet_focal_loss_options *options, size_t *bytes);

#ifdef __cplusplus
}
#endif
#endif
