/* Deformable RoI pooling: means of bilinear samples, in bins that a tensor of offsets moves. */
#ifndef RTDET_DEFORM_ROI_POOL_H
#define RTDET_DEFORM_ROI_POOL_H

#include "rtdet/core.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct rtdet_deform_roi_pool_options {
    size_t struct_size;
    double spatial_scale;
    double offset_scale; /* an offset of 1 moves a bin by this much of its RoI: gamma, trans_std */
    /* 0: mmcv's form, an aligned RoIAlign. From 1: mmdet 1's position-sensitive form, in which each
     * output channel has group_size x group_size input channels. */
    int32_t group_size;
    /* Samples per bin and axis, up to 1024. In mmcv's form, 0 or less means ceil(bin size). */
    int32_t sampling_ratio;
    int32_t deterministic; /* not 0: gradients must repeat bit for bit */
} rtdet_deform_roi_pool_options;

/*           mmcv's form      position-sensitive, with g = group_size
 *   input   [n, c, h, w]     [n, c g g, h, w]
 *   rois    [k, 5]           the same: image index, x1, y1, x2, y2, of any float type
 *   offset  [k, 2, ph, pw]   [k, 2 q, rows, columns]: x, then y, for each of q equal runs of c
 *   output  [k, c, ph, pw]   the same, of input's type
 *
 * offset is of any float type, or NULL to move nothing. */
RTDET_API rtdet_status rtdet_deform_roi_pool_forward(const rtdet_tensor *input,
                                                     const rtdet_tensor *rois,
                                                     const rtdet_tensor *offset,
                                                     const rtdet_tensor *output,
                                                     const rtdet_deform_roi_pool_options *options,
                                                     const rtdet_queue *queue);
RTDET_API rtdet_status rtdet_deform_roi_pool_forward_workspace(
    const rtdet_tensor *input, const rtdet_tensor *rois, const rtdet_tensor *offset,
    const rtdet_tensor *output, const rtdet_deform_roi_pool_options *options, size_t *bytes);

/* Overwrites the gradients; one of the two may be NULL. Only grad_offset needs the input. */
RTDET_API rtdet_status rtdet_deform_roi_pool_backward(
    const rtdet_tensor *grad_output, const rtdet_tensor *input, const rtdet_tensor *rois,
    const rtdet_tensor *offset, const rtdet_tensor *grad_input, const rtdet_tensor *grad_offset,
    const rtdet_deform_roi_pool_options *options, const rtdet_queue *queue);
RTDET_API rtdet_status rtdet_deform_roi_pool_backward_workspace(
    const rtdet_tensor *grad_output, const rtdet_tensor *input, const rtdet_tensor *rois,
    const rtdet_tensor *offset, const rtdet_tensor *grad_input, const rtdet_tensor *grad_offset,
    const rtdet_deform_roi_pool_options *options, size_t *bytes);

#ifdef __cplusplus
}
#endif
#endif
