/* What the calls of the NMS family share. Each check fills in its part of the parameters. */
#ifndef NMS_CALL_H
#define NMS_CALL_H

#include "kernels/boxes/nms_params.h"
#include "ops/check.h"

/* Upright boxes have 4 columns, and rotated ones 5. */
nms_params nms_expect_boxes(rt_check *check, const rtdet_tensor *boxes, int columns,
                            double iou_threshold, int offset);

void nms_expect_score_threshold(rt_check *check, nms_params *p, int is_used, double threshold);

/* `labels` may be NULL. */
void nms_expect_scores(rt_check *check, nms_params *p, const rtdet_tensor *scores,
                       const rtdet_tensor *labels);

void nms_expect_results(rt_check *check, nms_params *p, const rtdet_tensor *keep,
                        const rtdet_tensor *count);

/* A kind of box. Each pair is for float32 and float64. */
typedef struct nms_kind {
    const char *modules[2];
    int (*on_host[2])(const nms_params *p);
    int stored_size[2]; /* of a box in the workspace */
} nms_kind;

size_t nms_lay_out_workspace(const nms_kind *kind, nms_params *p);

/* Greedy NMS, unless a check has failed. */
rtdet_status nms_run(const rt_check *check, const nms_kind *kind, nms_params *p);

#endif
