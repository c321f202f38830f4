/* Multi-level RoIAlign: pools each region from the level of a feature pyramid that suits its size.
 */
#ifndef RTDET_MULTILEVEL_ROI_ALIGN_H
#define RTDET_MULTILEVEL_ROI_ALIGN_H

#include "rtdet/roi_align.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Which level a box goes to whose area is z squared. The first two rules give the logarithm of a
 * stride, and take each level's stride for twice the one before. */
enum {
    RTDET_LEVELS_TORCHVISION = 0, /* floor(canonical_level + log2(z / canonical_size) + 1e-6) */
    RTDET_LEVELS_DETECTRON2 = 1,  /* floor(canonical_level + log2(z / canonical_size + 1e-8)) */
    RTDET_LEVELS_MMDET = 2        /* floor(log2(z / canonical_size + 1e-6)), as an index */
};

#define RTDET_MAX_LEVELS 16

typedef struct rtdet_multilevel_roi_align_options {
    size_t struct_size;
    const double *spatial_scales; /* in host memory: one for each level, the finest first */
    double canonical_size;        /* usually 224, or by mmdet's rule 56 */
    double roi_scale; /* boxes grow by this once their level is chosen; 0 stands for 1 */
    int32_t levels;
    int32_t rule;            /* RTDET_LEVELS_* */
    int32_t canonical_level; /* usually 4; mmdet's rule has none */
    /* As for rtdet_roi_align_forward. RTDET_ROI_PLUS_ONE also adds 1 to the sides that make z. */
    int32_t sampling_ratio, convention, deterministic;
} rtdet_multilevel_roi_align_options;

/* `features` lists a tensor [n, c, h, w] for each level, all of one type, n and c. The rest is as
 * for rtdet_roi_align_forward with average pooling. */
RTDET_API rtdet_status rtdet_multilevel_roi_align_forward(
    const rtdet_tensor *const *features, const rtdet_tensor *rois, const rtdet_tensor *output,
    const rtdet_multilevel_roi_align_options *options, const rtdet_queue *queue);
RTDET_API rtdet_status rtdet_multilevel_roi_align_forward_workspace(
    const rtdet_tensor *const *features, const rtdet_tensor *rois, const rtdet_tensor *output,
    const rtdet_multilevel_roi_align_options *options, size_t *bytes);

/* Overwrites the gradient of every level, even of one that has no RoI. */
RTDET_API rtdet_status rtdet_multilevel_roi_align_backward(
    const rtdet_tensor *grad_output, const rtdet_tensor *rois,
    const rtdet_tensor *const *grad_features, const rtdet_multilevel_roi_align_options *options,
    const rtdet_queue *queue);
RTDET_API rtdet_status rtdet_multilevel_roi_align_backward_workspace(
    const rtdet_tensor *grad_output, const rtdet_tensor *rois,
    const rtdet_tensor *const *grad_features, const rtdet_multilevel_roi_align_options *options,
    size_t *bytes);

#ifdef __cplusplus
}
#endif
#endif
