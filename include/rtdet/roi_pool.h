/* RoIPool: pools regions of a feature map to a fixed size, by the maxima of whole pixels. */
#ifndef RTDET_ROI_POOL_H
#define RTDET_ROI_POOL_H

#include "rtdet/core.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    RTDET_ROI_POOL_ROUNDED = 0,  /* corners go to the nearest pixel: torchvision, detectron2 */
    RTDET_ROI_POOL_UNROUNDED = 1 /* x1 s to (x2 + 1) s: mmcv, mmdet 1 */
};

typedef struct rtdet_roi_pool_options {
    size_t struct_size;
    double spatial_scale;
    int32_t convention;    /* RTDET_ROI_POOL_* */
    int32_t deterministic; /* not 0: gradients must repeat bit for bit */
} rtdet_roi_pool_options;

/*   input   [n, c, h, w]    float16, bfloat16, float32 or float64, with h w below 2^31
 *   rois    [k, 5]          image index, x1, y1, x2, y2, of any float type
 *   output  [k, c, ph, pw]  of input's type; its shape gives the pooled size
 *   argmax  [k, c, ph, pw]  int32, or NULL: y w + x of each maximum, or -1 where there is none */
RTDET_API rtdet_status rtdet_roi_pool_forward(const rtdet_tensor *input, const rtdet_tensor *rois,
                                              const rtdet_tensor *output,
                                              const rtdet_tensor *argmax,
                                              const rtdet_roi_pool_options *options,
                                              const rtdet_queue *queue);
RTDET_API rtdet_status rtdet_roi_pool_forward_workspace(
    const rtdet_tensor *input, const rtdet_tensor *rois, const rtdet_tensor *output,
    const rtdet_tensor *argmax, const rtdet_roi_pool_options *options, size_t *bytes);

/* Overwrites all of grad_input. It takes the rois, argmax and options of the forward call. */
RTDET_API rtdet_status rtdet_roi_pool_backward(const rtdet_tensor *grad_output,
                                               const rtdet_tensor *rois, const rtdet_tensor *argmax,
                                               const rtdet_tensor *grad_input,
                                               const rtdet_roi_pool_options *options,
                                               const rtdet_queue *queue);
RTDET_API rtdet_status rtdet_roi_pool_backward_workspace(
    const rtdet_tensor *grad_output, const rtdet_tensor *rois, const rtdet_tensor *argmax,
    const rtdet_tensor *grad_input, const rtdet_roi_pool_options *options, size_t *bytes);

#ifdef __cplusplus
}
#endif
#endif
