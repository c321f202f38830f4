/* What the kernels and the host version of deformable attention are given. */
#ifndef ATTENTION_PARAMS_H
#define ATTENTION_PARAMS_H

#include "kernels/base/radix.h"
#include "kernels/parts/cell_lists.h"

#define ATTENTION_THREADS 512
#define ATTENTION_MAX_LEVELS 256
/* The gradient sums four numbers over a team, and gives each to a lane. */
#define ATTENTION_LEAST_TEAM 4
/* Some lanes, at least ATTENTION_RUN_LANES, sum the gradient of this many rows, one after another.
 */
#define ATTENTION_RUN 4
#define ATTENTION_RUN_LANES 8
/* See window_taps.cuh: a block's threads, and the vectors in a line of the L1 cache. */
#define WINDOW_THREADS 256
#define WINDOW_VECTORS 8
/* See ms_deform_attn_merged.cu: the points of a thread in a round, and the channels of a lane. */
#define MERGING_THREADS 256
#define MERGING_POINTS 2
#define MERGING_BLOCKS 4
#define MERGING_CHANNELS 4

/* Rows of the values. One that is not sound has no height. */
typedef struct attention_level {
    int start, height, width;
} attention_level;

/* A tensor [images, queries, heads, levels, points], or with a last axis for x and y too. */
typedef struct point_view {
    rt_view view;
    rt_i64 y_stride;
} point_view;

/* The one level of deformable aggregation, whose points are the moved taps of a convolution. */
typedef struct attention_grid {
    int is_used;
    int size[2], kernel_size[2], stride[2], padding[2], dilation[2];
    int skipped_tap; /* or the number of taps */
    int output_height;
    rt_radix output_width, kernel_height;
    double offset_scale;
} attention_grid;

typedef struct attention_params {
    rt_view value, grad_value; /* [images, rows, heads, channels] */
    rt_view output;            /* or its gradient: [images, queries, heads, channels] */
    rt_view shapes, starts;
    /* If this is there, the tensors have all points as those of one level, and it divides them. */
    rt_view point_counts;
    point_view locations, weights, grad_locations, grad_weights;
    int images, rows, queries, channels, level_count;
    rt_radix heads, level_points;
    int query_points; /* of a head, over all levels */

    /* For the GPU alone. */
    int is_vectorized; /* the channels of all three tensors lie in whole, aligned vectors */
    int team_width, run_lanes;
    rt_radix query_tiles, early_tiles, late_tiles;
    rt_radix point_radix, query_radix, query_stride; /* take a point's number apart */
    attention_level *levels;
    rt_cell_lists lists;

    attention_grid grid;
    rt_radix head_parts, lane_groups; /* a head's threads, and the groups that all heads' make */
    rt_radix round_points;            /* of a query, when gradients are merged */
    int tile_queries;
    rt_view sums; /* float32, shaped as grad_value */
} attention_params;

#endif
