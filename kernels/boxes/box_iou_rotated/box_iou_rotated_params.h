/* What the rotated IoU kernels and the host version agree on, beside box_pairs.h. */
#ifndef BOX_IOU_ROTATED_PARAMS_H
#define BOX_IOU_ROTATED_PARAMS_H

#include "kernels/boxes/box_pairs.h"

/* A block's tile has a box of the second set for each thread, and this many of the first. */
#define ROTATED_IOU_ROWS 32

#endif
