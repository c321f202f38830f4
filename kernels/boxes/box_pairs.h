/* Two sets of boxes, and a number for each pair: what upright and rotated IoU are given. */
#ifndef BOX_PAIRS_H
#define BOX_PAIRS_H

#include "kernels/base/radix.h"

#define BOX_PAIRS_THREADS 256

/* Tensors are seen as a batch, even of one image. */
typedef struct box_pairs {
    rt_view boxes[2], grad_boxes[2];
    rt_view iou; /* or its gradient: [images, n, m]. If aligned, m has stride 0. */
    int images, counts[2];
    int is_aligned, is_over_first;

    int offset, format;  /* upright boxes only */
    double quarter_turn; /* rotated boxes only */

    /* For the GPU alone. */
    rt_radix row_tiles, column_tiles;
    int side; /* backward: whose gradient a launch makes */
} box_pairs;

RT_FN rt_i64 pair_offset(const box_pairs *p, rt_i64 image, int row, int column)
{
    return image * p->iou.stride[0] + row * p->iou.stride[1] + column * p->iou.stride[2];
}

#endif
