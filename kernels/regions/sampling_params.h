/* The frame of the RoI operators whose bins are means of bilinear samples, placed one by one.
 *
 * An operator says where its samples lie, in a file NAME_samples.c that defines:
 *
 *   bin_plan    a struct with a member `bin_samples samples`
 *   plan_bin    (params, bin_place) -> bin_plan
 *   pixels_of   (params, plan, axis, sample's row, sample's column, rt_quantity) -> rt_pixel_pair
 *
 * and, if a tensor of shifts moves its bins, SAMPLING_HAS_SHIFTS and
 *
 *   shift_cell  (params, axis, bin) -> the row or column of `shifts` that moves the bin
 *
 * If every bin has one sample, it defines SAMPLING_HAS_ONE_SAMPLE and sets has_one_sample.
 *
 * The file ends by naming its host version in SAMPLING_ON_HOST, and including sampling.h. */
#ifndef SAMPLING_PARAMS_H
#define SAMPLING_PARAMS_H

#include "kernels/parts/packing.h"

/* Of a bin, a thread that works without a tile takes this many. */
#define SAMPLING_BIN_CHANNELS 8
#define SAMPLING_THREADS RT_TILE_THREADS

typedef struct sampling_params {
    rt_tensor input;   /* or its packed copy. It has no images if it has no pixels. */
    rt_packing pooled; /* the output, or its gradient; no tile spans two sections */
    rt_view rois;
    rt_tensor shifts; /* [k, sections, y and x, rows, columns] */
    rt_view grad_shifts;
    /* The pooled channels fall into equal sections, each with shifts of its own. Pooled channel c
     * reads input channel c * channel_step + bin_samples.channel. */
    int sections, channel_step;

    /* The operator's own. */
    double scale, shift_scale, quarter_turn;
    int sampling_ratio, is_aligned, group_size, rois_per_image, has_one_sample;

    /* Backward. */
    rt_packing grad_input;
    rt_view sums; /* shaped as the input */
    rt_i64 bytes_to_clear;
    int *largest; /* exponent field in each image's part of the output's gradient; first in the
                     workspace */
    int term_bits, is_backward;
} sampling_params;

RT_FN rt_i64 shift_cell_count(const sampling_params *p)
{
    const int *shape = p->shifts.shape;
    return (rt_i64)shape[0] * shape[1] * shape[3] * shape[4];
}

typedef struct bin_place {
    rt_i64 roi;
    int section;
    int at[2];
} bin_place;

#endif
