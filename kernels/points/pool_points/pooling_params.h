/* What the steps of pooling are given. The gradient of the features is a pooling too, along the
 * same links the other way. */
#ifndef POOLING_PARAMS_H
#define POOLING_PARAMS_H

#include "kernels/generated/pool_points.h"
#include "kernels/points/sorting.h"

enum {
    POOLED_CHANNELS = 4, /* of a thread */
    GATHERED_ROWS = 4,   /* of a thread, where it moves quads */
    POOLED_CHUNK = 64,   /* links that are pooled beforehand, if they all go to one row */
    TERM_BYTES = 16,     /* these two suffice in either type */
    PARTIAL_BYTES = 16,
    LANES_OF_LINK = 8,   /* on a GPU, for the gradient of its weight */
    PLANE_BYTES = 32768, /* of all a block's planes */
    MOST_PLANES = 4
};

/* One end of the links. */
typedef struct link_end {
    rt_view indices; /* or absent, and then each row has `share` links */
    rt_view values;  /* [batch, rows, channels] */
    int rows, share;
} link_end;

/* Where a row's links lie, once they are in order. Only a false promise makes `runs` over 1. */
typedef struct link_run {
    int first, end, runs;
} link_run;

typedef struct pooling_params {
    pool_points_call call;
    rt_sorting sorting; /* the links, by the row that they go to */
    link_end from, to;
    int is_maximum, is_mean;
    int threads_of_row, has_adjacent_channels;
    int planes, block_rows; /* of a block that works by planes */
    link_run *runs;
    void *terms, *partials;
    /* A tally is the link of a maximum, or else a count of links. */
    rt_view tallies;         /* to be written, or absent */
    rt_view forward_tallies; /* by which a gradient is shared out, or absent */
} pooling_params;

#define RT_PARAMS pooling_params

#endif
