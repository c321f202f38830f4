/* RoIAlign: pools regions of a feature map to a fixed size, by bilinear sampling. */
#ifndef RTDET_ROI_ALIGN_H
#define RTDET_ROI_ALIGN_H

#include "rtdet/core.h"

#ifdef __cplusplus
extern "C" {
#endif

/* How corners x1 and x2 at scale s become a start and an end on the map. */
enum {
    RTDET_ROI_UNALIGNED = 0, /* x1 s to x2 s, at least 1 long: torchvision's default */
    RTDET_ROI_ALIGNED = 1,   /* x1 s - 1/2 to x2 s - 1/2: mmcv's and detectron2's default */
    RTDET_ROI_PLUS_ONE = 2   /* x1 s to (x2 + 1) s, at least 0 long: mmdet 1 */
};

enum { RTDET_POOL_AVERAGE = 0, RTDET_POOL_MAX = 1 };

typedef struct rtdet_roi_align_options {
    size_t struct_size;
    double spatial_scale;
    int32_t sampling_ratio; /* samples per bin and axis, up to 1024; 0 or less: ceil(bin size) */
    int32_t convention;     /* RTDET_ROI_* */
    int32_t pool;           /* RTDET_POOL_* */
    int32_t deterministic;  /* not 0: gradients must repeat bit for bit */
} rtdet_roi_align_options;

/*   input   [n, c, h, w]       float16, bfloat16, float32 or float64
 *   rois    [k, 5]             image index, x1, y1, x2, y2, of any float type
 *   output  [k, c, ph, pw]     of input's type; its shape gives the pooled size
 *   argmax  [k, c, ph, pw, 2]  or NULL. For max pooling only: (y, x) of each winning sample, or
 *                              -2 where none lies on the map. float64 beside float64 features,
 *                              else float32.
 *
 * An RoI with a bad index or non-finite coordinates gives zeros, and no gradient. */
RTDET_API rtdet_status rtdet_roi_align_forward(const rtdet_tensor *input, const rtdet_tensor *rois,
                                               const rtdet_tensor *output,
                                               const rtdet_tensor *argmax,
                                               const rtdet_roi_align_options *options,
                                               const rtdet_queue *queue);

RTDET_API rtdet_status rtdet_roi_align_forward_workspace(const rtdet_tensor *input,
                                                         const rtdet_tensor *rois,
                                                         const rtdet_tensor *output,
                                                         const rtdet_roi_align_options *options,
                                                         size_t *bytes);

/* Overwrites all of grad_input. Max pooling needs the argmax that the forward call wrote. */
RTDET_API rtdet_status rtdet_roi_align_backward(const rtdet_tensor *grad_output,
                                                const rtdet_tensor *rois,
                                                const rtdet_tensor *argmax,
                                                const rtdet_tensor *grad_input,
                                                const rtdet_roi_align_options *options,
                                                const rtdet_queue *queue);

RTDET_API rtdet_status rtdet_roi_align_backward_workspace(const rtdet_tensor *grad_output,
                                                          const rtdet_tensor *rois,
                                                          const rtdet_tensor *grad_input,
                                                          const rtdet_roi_align_options *options,
                                                          size_t *bytes);

#ifdef __cplusplus
}
#endif
#endif
