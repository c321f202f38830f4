/* What the calls of the NMS family share. */
#ifndef NMS_CALL_H
#define NMS_CALL_H

#include "kernels/boxes/nms_params.h"
#include "ops/gpu_call.h"

/* What the calls of NMS, rotated NMS and Soft-NMS all have, as fields of an nms_params. */
#define NMS_FIELDS_OF(call)                                                                    \
    .boxes = (call)->boxes.view, .scores = (call)->scores.view, .labels = (call)->labels.view, \
    .keep = (call)->keep.view, .count = (call)->count.view, .images = (call)->b,               \
    .boxes_per_image = (call)->n, .max_output = (call)->max_output,                            \
    .iou_threshold = (call)->iou_threshold

/* A kind of box. Each pair is for float32 and float64. */
typedef struct nms_kind {
    const char *modules[2];
    int (*const *on_host)(const rt_check *check, const nms_params *p);
    int stored_size[2]; /* of a box in the workspace */
} nms_kind;

/* Greedy NMS, or its workspace query. */
rtdet_status nms_run(rt_check *check, const nms_kind *kind, nms_params *p);

/* Its parts on a GPU, for an operator that has NMS as a step. The first returns the workspace's
 * size. */
size_t nms_lay_out(const nms_kind *kind, nms_params *p);
void nms_launch(rt_gpu_call *call, const nms_params *p);

#endif
