/* What the RoIAlign kernels and the host version are given. */
#ifndef ROI_ALIGN_PARAMS_H
#define ROI_ALIGN_PARAMS_H

#include "kernels/base/radix.h"

/* A thread takes a group of channels at once: when it samples directly, and when it blends. */
#define ROI_GROUP 8
#define ROI_BLEND_GROUP(type) ((type) == RT_F64 ? 8 : 16)
/* On a GPU an RoI's bins are cut into pieces of at most this many a side; most RoIs are one. */
#define ROI_PIECE 16
/* Backward, a block owns a square of the map with this side, a pixel to a thread. */
#define ROI_TILE 16
#define ROI_TILE_THREADS (ROI_TILE * ROI_TILE)
/* With up to this many words of 32 pieces, a block can do without the index. */
#define ROI_SMALL_JOB_WORDS 32
/* A crowded tile is split over up to this many blocks in all, each with at least so many visits. */
#define ROI_HELPING_BLOCKS 512
#define ROI_LEAST_SHARE RT_WARP
#define ROI_FORWARD_THREADS 256
/* Forward, with up to this many channels, a thread takes one bin of them all. */
#define ROI_FEW_CHANNELS 3
/* Backward, a block that adds atomically takes this many channels. */
#define ROI_ATOMIC_CHANNELS 4
#define ROI_FEW_THREADS 128

/* A tensor [*, channels, rows, columns]. */
typedef struct roi_planes {
    rt_view view;
    int size[2];
    int has_narrow_channel_stride; /* it fits an int */
    int is_packed;                 /* adjacent channels, in whole groups that are 16-byte aligned */
} roi_planes;

/* Forward, how the channels are dealt to an RoI's blocks: first large shares, then small ones. */
typedef struct roi_channel_shares {
    int count, large_count;
    int large, small;
} roi_channel_shares;

/* Backward, how crowded tiles are split. A helper is a block for each group of channels; it takes a
 * share of one tile's pieces. */
typedef struct roi_crowds {
    int helpers;
    rt_i64 *word_visits; /* to tiles, by each word's pieces */
    rt_range *teams;     /* the helpers of each tile; most have none */
    int *tiles;          /* of each helper. One more counts the helpers at work. */
    int *finished;       /* counts, for each first helper and group */
    void *partial_sums;  /* a tile of reals for each helper and group */
} roi_crowds;

typedef struct roi_align_params {
    roi_planes map;    /* the input, or its gradient */
    roi_planes pooled; /* the output, or its gradient */
    rt_view rois, argmax;
    int images, channels, roi_count;

    /* The conventions as numbers: an axis runs from a = x1 scale - shift to
     * (x2 + end_offset) scale - shift, and is at least least_extent long. */
    double scale, shift, end_offset, least_extent;
    int sampling_ratio, is_max, is_deterministic;
    int is_one_level; /* of several: RoIs whose index is ROI_ELSEWHERE are left to another */

    /* For the GPU alone. */
    int pieces[2], piece_bins[2]; /* of an RoI, and of a whole piece */
    roi_channel_shares shares;
    int tiles[2];             /* of an image */
    rt_radix radices[2];      /* that split an index into bins or tiles */
    rt_radix adjacent_groups; /* of channels, whose blocks follow each other */
    /* Rows of a bit for each piece: whether it touches each image, row of tiles and column. A
     * small job has none. */
    rt_u32 *touches;
    int words_per_row;
    int light_groups; /* of a tile with few visits, a block takes this many: a power of two */
    roi_crowds crowds;
    int rows_per_cache_line; /* of `pooled`, at least 1 */
    rt_view sums;            /* float_sums.h */
    rt_radix channel_quads;
} roi_align_params;

/* Backward, up to this many levels share a launch. A kernel's parameters may take 4 KB. */
#define ROI_JOINT_LEVELS 5

typedef struct roi_joint_params {
    roi_align_params levels[ROI_JOINT_LEVELS];
    int count;
    int first_blocks[ROI_JOINT_LEVELS]; /* past the last level, the number of blocks */
} roi_joint_params;

#define ROI_ELSEWHERE (-2)
#define ROI_DEAL_THREADS 128

/* An RoI of side z goes to floor(canonical_level + log2(z / canonical_size + inner_margin) +
 * outer_margin) - first_level. */
typedef struct roi_level_params {
    rt_view rois;
    void *dealt; /* reals [levels, roi_count, 5] */
    int roi_count, levels;
    int offset, canonical_level, first_level;
    double canonical_size, inner_margin, outer_margin;
    double roi_scale;
} roi_level_params;

#endif
