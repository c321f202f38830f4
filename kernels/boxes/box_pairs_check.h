/* The argument checks that upright and rotated IoU share. */
#ifndef BOX_PAIRS_CHECK_H
#define BOX_PAIRS_CHECK_H

#include "kernels/boxes/box_pairs.h"
#include "ops/check.h"

/* Fills in the tensors of `p`, which already says whether it is aligned. A box has `columns`
 * numbers. Returns the type to compute in. */
int box_pairs_expect(rt_check *check, box_pairs *p, rt_direction way, int columns,
                     const rtdet_tensor *boxes1, const rtdet_tensor *boxes2,
                     const rtdet_tensor *iou);

/* Cuts each image's pairs into tiles, and returns how many there are in all. They cover some spare
 * columns. */
int64_t box_pairs_tile(box_pairs *p, int rows, int columns, int spare_columns);

#endif
