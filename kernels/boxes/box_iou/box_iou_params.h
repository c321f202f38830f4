/* What the box IoU kernels and the host version agree on, beside box_pairs.h. */
#ifndef BOX_IOU_PARAMS_H
#define BOX_IOU_PARAMS_H

#include "kernels/boxes/box_pairs.h"

/* A block's tile of pairs is one of these: wide, or tall for a short second set. */
#define BOX_IOU_RUN 4
#define BOX_IOU_WIDE_ROWS 128 /* shared by BOX_IOU_RUN blocks */
#define BOX_IOU_WIDE_COLUMNS (BOX_IOU_RUN * BOX_PAIRS_THREADS)
#define BOX_IOU_TALL_ROWS 128
#define BOX_IOU_TALL_COLUMNS BOX_PAIRS_THREADS

#endif
