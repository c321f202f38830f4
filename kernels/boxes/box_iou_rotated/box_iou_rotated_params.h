/* What the rotated IoU kernels and the host version agree on, beside box_pairs.h. */
#ifndef BOX_IOU_ROTATED_PARAMS_H
#define BOX_IOU_ROTATED_PARAMS_H

#include "kernels/boxes/box_pairs.h"

/* A block's tile has a box of the second set for each thread, and this many of the first. */
#define ROTATED_IOU_ROWS 32

#ifndef __cplusplus
/* They return 0 if memory ran out. */
int box_iou_rotated_cpu_f32(const box_pairs *p);
int box_iou_rotated_cpu_f64(const box_pairs *p);
#endif

#endif
