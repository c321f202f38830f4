/* The lattice RoIAlign of faster-rcnn.pytorch's master branch: one sample for each output, on a
 * grid that includes both ends of the RoI. */
#ifndef RTDET_ROI_ALIGN_LATTICE_H
#define RTDET_ROI_ALIGN_LATTICE_H

#include "rtdet/core.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct rtdet_roi_align_lattice_options {
    size_t struct_size;
    double spatial_scale;
    int32_t deterministic; /* not 0: gradients must repeat bit for bit */
} rtdet_roi_align_lattice_options;

/* The tensors are as for rtdet_roi_align_forward. */
RTDET_API rtdet_status rtdet_roi_align_lattice_forward(
    const rtdet_tensor *input, const rtdet_tensor *rois, const rtdet_tensor *output,
    const rtdet_roi_align_lattice_options *options, const rtdet_queue *queue);
RTDET_API rtdet_status rtdet_roi_align_lattice_forward_workspace(
    const rtdet_tensor *input, const rtdet_tensor *rois, const rtdet_tensor *output,
    const rtdet_roi_align_lattice_options *options, size_t *bytes);

/* Overwrites all of grad_input. */
RTDET_API rtdet_status rtdet_roi_align_lattice_backward(
    const rtdet_tensor *grad_output, const rtdet_tensor *rois, const rtdet_tensor *grad_input,
    const rtdet_roi_align_lattice_options *options, const rtdet_queue *queue);
RTDET_API rtdet_status rtdet_roi_align_lattice_backward_workspace(
    const rtdet_tensor *grad_output, const rtdet_tensor *rois, const rtdet_tensor *grad_input,
    const rtdet_roi_align_lattice_options *options, size_t *bytes);

#ifdef __cplusplus
}
#endif
#endif
