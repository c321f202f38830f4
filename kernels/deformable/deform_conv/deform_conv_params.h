/* What the kernels and the host version of deformable convolution are given.
 *
 * Both work on packed copies (packing.h). The input's channels are padded so that no vector spans
 * two groups or two offset groups. A pixel is one of the output's; a point is where one tap of one
 * offset group samples for it; its column is all that it samples, as [taps, channels]. */
#ifndef DEFORM_CONV_PARAMS_H
#define DEFORM_CONV_PARAMS_H

#include "kernels/parts/cell_lists.h"
#include "kernels/parts/packing.h"

#define CONV_THREADS 256

/* A block's tile of a matrix product, and the vectors of the inner dimension that it takes in one
 * step. */
#define CONV_ROWS 128
#define CONV_NARROW 64
#define CONV_MEDIUM 128
#define CONV_WIDE 256
#define CONV_STEP_VECTORS 8
#define CONV_LARGE_TILE(tier, type) \
    ((type) == RT_F64 ? CONV_NARROW : (tier) >= 80 ? CONV_WIDE : CONV_MEDIUM)

/* In shared memory (tile_operands.cuh). */
#define CONV_RUN_PADDING(tier) ((tier) == 70 ? 2 : 0)
#define CONV_COPIED_STEPS(tier) ((tier) >= 80 ? 2 : 1)
#define CONV_OPERAND_BYTES(tier, lines) \
    ((lines) * (CONV_STEP_VECTORS + CONV_RUN_PADDING(tier)) * 16)
/* Hopper's wgmma takes all but the narrow tiles. It keeps more copies on their way. */
#define CONV_HAS_WGMMA(tier, columns) ((tier) == 90 && (columns) != CONV_NARROW)
#define CONV_WGMMA_STEPS 3

/* Forward, pixels are numbered down strips of this width, so that a tile's points lie together. */
#define CONV_STRIP 16
/* Of a small group's outputs, a thread that convolves directly takes this many. */
#define CONV_DIRECT_OUTPUTS 8
/* With thin offset groups: the most outputs, in the usual modules and in the wide ones; and the
 * rows of the columns in one chunk. */
#define CONV_THIN_OUTPUTS 64
#define CONV_THIN_WIDE_OUTPUTS 128
#define CONV_THIN_ROWS 32
/* By one thread, when the parts of the output are added up. */
#define CONV_SUMMED_CHANNELS 8
/* Of a pixel of the input's gradient, a lane sums this many vectors at a time. */
#define CONV_LANE_VECTORS 2
/* The bias's gradient is summed in this many parts. */
#define CONV_BIAS_PARTS 128

/* The weight, the input and the output's gradient; and where each starts in the grid's y. */
#define CONV_COPIES 3
typedef struct conv_copies {
    rt_packing copies[CONV_COPIES];
    int first_rows[CONV_COPIES + 1];
} conv_copies;

typedef struct conv_params {
    rt_packing input, weight;
    rt_packing output; /* or its gradient, whose copy has each group padded */
    rt_view offset, mask, bias;
    rt_view grad_input, grad_offset, grad_mask, grad_weight, grad_bias;
    int stride[2], padding[2], dilation[2];
    int groups, offset_groups;
    int is_flat_at_edge;
    rt_radix taps, kernel_width;

    /* The rest is for the GPU alone. A call may take its images in several batches. */
    int pixels, is_first_batch;
    rt_radix pixel_radix, image_pixels, strip_pixels, strip_width, last_strip_width;
    void *points; /* rt_point [offset groups, taps, pixels], then a tile's worth off the map */
    rt_radix group_vectors, offset_group_vectors;
    int run_shift; /* forward takes 2^this vectors of each tap, and then the next ones */

    rt_radix column_tiles, group_radix;
    int steps, steps_per_part, parts; /* of a product's inner dimension */
    void *partial_sums;               /* reals: the parts of the result, if there are several */

    void *columns; /* [pixels, taps, channels]: first their gradient, then themselves */
    int has_column_gradient, team_width;
    rt_cell_lists lists;
    void *input_sums, *weight_sums, *bias_sums; /* reals */
} conv_params;

#endif
