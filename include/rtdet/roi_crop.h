/* RoI crop: bilinear samples of a feature map on a grid for each RoI. */
#ifndef RTDET_ROI_CROP_H
#define RTDET_ROI_CROP_H

#include "rtdet/core.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct rtdet_roi_crop_options {
    size_t struct_size;
    int32_t deterministic; /* not 0: gradients must repeat bit for bit */
} rtdet_roi_crop_options;

/*   input   [n, c, h, w]    float16, bfloat16, float32 or float64
 *   grid    [k, ph, pw, 2]  (y, x) of any float type: -1 is the first pixel's centre, 1 the last's
 *   output  [k, c, ph, pw]  of input's type
 *
 * Each image has k / n grids, in order. Pixels off the map are 0. */
RTDET_API rtdet_status rtdet_roi_crop_forward(const rtdet_tensor *input, const rtdet_tensor *grid,
                                              const rtdet_tensor *output,
                                              const rtdet_roi_crop_options *options,
                                              const rtdet_queue *queue);
RTDET_API rtdet_status rtdet_roi_crop_forward_workspace(const rtdet_tensor *input,
                                                        const rtdet_tensor *grid,
                                                        const rtdet_tensor *output,
                                                        const rtdet_roi_crop_options *options,
                                                        size_t *bytes);

/* Overwrites the gradients; one of the two may be NULL. Only grad_grid needs the input. */
RTDET_API rtdet_status rtdet_roi_crop_backward(const rtdet_tensor *grad_output,
                                               const rtdet_tensor *input, const rtdet_tensor *grid,
                                               const rtdet_tensor *grad_input,
                                               const rtdet_tensor *grad_grid,
                                               const rtdet_roi_crop_options *options,
                                               const rtdet_queue *queue);
RTDET_API rtdet_status rtdet_roi_crop_backward_workspace(
    const rtdet_tensor *grad_output, const rtdet_tensor *input, const rtdet_tensor *grid,
    const rtdet_tensor *grad_input, const rtdet_tensor *grad_grid,
    const rtdet_roi_crop_options *options, size_t *bytes);

#ifdef __cplusplus
}
#endif
#endif
