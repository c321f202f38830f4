/* Multi-scale deformable attention, as in Deformable DETR. */
#ifndef RTDET_MS_DEFORM_ATTN_H
#define RTDET_MS_DEFORM_ATTN_H

#include "rtdet/core.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct rtdet_ms_deform_attn_options {
    size_t struct_size;
    int32_t deterministic; /* not 0: gradients must repeat bit for bit */
} rtdet_ms_deform_attn_options;

/*   value               [n, s, m, d]        float16, bfloat16, float32 or float64: m heads
 *   spatial_shapes      [l, 2]              int32 or int64: each level's height and width
 *   level_start_index   [l]                 int32 or int64: its first row of value
 *   sampling_locations  [n, q, m, l, p, 2]  of any float type: x, then y, from 0 to 1
 *   attention_weights   [n, q, m, l, p]     of any float type, used as given
 *   output              [n, q, m d]         of value's type
 *
 * All are on one device, and there are up to 256 levels. A level that does not lie within value, or
 * that shares rows with an earlier one, gives nothing. */
RTDET_API rtdet_status rtdet_ms_deform_attn_forward(
    const rtdet_tensor *value, const rtdet_tensor *spatial_shapes,
    const rtdet_tensor *level_start_index, const rtdet_tensor *sampling_locations,
    const rtdet_tensor *attention_weights, const rtdet_tensor *output,
    const rtdet_ms_deform_attn_options *options, const rtdet_queue *queue);
RTDET_API rtdet_status rtdet_ms_deform_attn_forward_workspace(
    const rtdet_tensor *value, const rtdet_tensor *spatial_shapes,
    const rtdet_tensor *level_start_index, const rtdet_tensor *sampling_locations,
    const rtdet_tensor *attention_weights, const rtdet_tensor *output,
    const rtdet_ms_deform_attn_options *options, size_t *bytes);

/* Overwrites the gradients. Each has its tensor's shape and takes its types, or is NULL. */
RTDET_API rtdet_status rtdet_ms_deform_attn_backward(
    const rtdet_tensor *grad_output, const rtdet_tensor *value, const rtdet_tensor *spatial_shapes,
    const rtdet_tensor *level_start_index, const rtdet_tensor *sampling_locations,
    const rtdet_tensor *attention_weights, const rtdet_tensor *grad_value,
    const rtdet_tensor *grad_locations, const rtdet_tensor *grad_weights,
    const rtdet_ms_deform_attn_options *options, const rtdet_queue *queue);
RTDET_API rtdet_status rtdet_ms_deform_attn_backward_workspace(
    const rtdet_tensor *grad_output, const rtdet_tensor *value, const rtdet_tensor *spatial_shapes,
    const rtdet_tensor *level_start_index, const rtdet_tensor *sampling_locations,
    const rtdet_tensor *attention_weights, const rtdet_tensor *grad_value,
    const rtdet_tensor *grad_locations, const rtdet_tensor *grad_weights,
    const rtdet_ms_deform_attn_options *options, size_t *bytes);

#ifdef __cplusplus
}
#endif
#endif
