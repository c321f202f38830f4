/* What the RoIPool kernels and the host version are given. */
#ifndef ROI_POOL_PARAMS_H
#define ROI_POOL_PARAMS_H

#include "kernels/parts/packing.h"

#define ROI_POOL_THREADS 256
/* Backward, a block sums a band of one channel's pixels in this much shared memory, or less.
 * Two blocks then fit a multiprocessor, of Turing too. */
#define ROI_POOL_BAND_BYTES(sm) ((sm) == 75 ? 29 << 10 : 43 << 10)
/* Or a thread adds one bin atomically, in this many channels. */
#define ROI_POOL_ATOMIC_CHANNELS 4

typedef struct roi_pool_params {
    rt_tensor map; /* the input or its gradient, or a copy of either */
    rt_view rois;
    rt_packing pooled, argmax;
    double scale;
    int is_rounded;

    /* For the GPU alone. Forward, the map's rows follow each other without a gap. */
    int pixel_stride, block_channels;
    int bands, band_size;
    rt_radix width;
    int term_bits;
    rt_view sums; /* float_sums.h */
} roi_pool_params;

#endif
