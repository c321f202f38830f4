/* Deformable convolution: v1, and with a mask v2. */
#ifndef RTDET_DEFORM_CONV_H
#define RTDET_DEFORM_CONV_H

#include "rtdet/core.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct rtdet_deform_conv_options {
    size_t struct_size;
    int32_t stride[2], padding[2], dilation[2]; /* height first */
    int32_t allow_tf32; /* not 0: a float32 product may round its operands to 11 bits */
    /* A sample whose coordinate is exactly -1 is 0. 0: its derivative is taken from the right, as
     * in torchvision. Else it is 0 too, as in mmcv and detectron2. */
    int32_t flat_at_edge;
    int32_t deterministic; /* not 0: gradients must repeat bit for bit */
} rtdet_deform_conv_options;

/* With g groups, d offset groups and t = kh kw taps, all of which the shapes give:
 *
 *   input   [n, c, h, w]        float16, bfloat16, float32 or float64
 *   offset  [n, 2 d t, ho, wo]  of any float type: y, then x, for each tap of each offset group
 *   mask    [n, d t, ho, wo]    of any float type, or NULL
 *   weight  [o, c / g, kh, kw]  of input's type
 *   bias    [o]                 of any float type, or NULL
 *   output  [n, o, ho, wo]      of input's type */
RTDET_API rtdet_status rtdet_deform_conv_forward(
    const rtdet_tensor *input, const rtdet_tensor *offset, const rtdet_tensor *mask,
    const rtdet_tensor *weight, const rtdet_tensor *bias, const rtdet_tensor *output,
    const rtdet_deform_conv_options *options, const rtdet_queue *queue);
RTDET_API rtdet_status rtdet_deform_conv_forward_workspace(
    const rtdet_tensor *input, const rtdet_tensor *offset, const rtdet_tensor *mask,
    const rtdet_tensor *weight, const rtdet_tensor *bias, const rtdet_tensor *output,
    const rtdet_deform_conv_options *options, size_t *bytes);

/* Overwrites the gradients. Each has its tensor's shape and takes its types, or is NULL. */
RTDET_API rtdet_status rtdet_deform_conv_backward(
    const rtdet_tensor *grad_output, const rtdet_tensor *input, const rtdet_tensor *offset,
    const rtdet_tensor *mask, const rtdet_tensor *weight, const rtdet_tensor *grad_input,
    const rtdet_tensor *grad_offset, const rtdet_tensor *grad_mask, const rtdet_tensor *grad_weight,
    const rtdet_tensor *grad_bias, const rtdet_deform_conv_options *options,
    const rtdet_queue *queue);
RTDET_API rtdet_status rtdet_deform_conv_backward_workspace(
    const rtdet_tensor *grad_output, const rtdet_tensor *input, const rtdet_tensor *offset,
    const rtdet_tensor *mask, const rtdet_tensor *weight, const rtdet_tensor *grad_input,
    const rtdet_tensor *grad_offset, const rtdet_tensor *grad_mask, const rtdet_tensor *grad_weight,
    const rtdet_tensor *grad_bias, const rtdet_deform_conv_options *options, size_t *bytes);

#ifdef __cplusplus
}
#endif
#endif
