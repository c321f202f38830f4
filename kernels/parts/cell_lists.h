/* The transpose of bilinear sampling, without atomic additions of floats.
 *
 * A cell is 2 x 2 pixels of a map, named by its upper left one. The points are listed by
 * their cells, and each pixel then sums over the lists of the four cells that hold it. If the lists
 * are sorted, the sums repeat bit for bit. */
#ifndef RT_CELL_LISTS_H
#define RT_CELL_LISTS_H

#include "kernels/base/types.h"

#define RT_LIST_THREADS 256
/* Runs of this many entries are sorted by counting, and then so many runs are merged at a time. */
#define RT_LIST_RUN 1024
#define RT_LIST_MERGED_RUNS 64
/* Of an rt_point. */
#define RT_POINT_BYTES(type) ((type) == RT_F64 ? 32 : 16)

typedef struct rt_cell_lists {
    /* In `entries`, for each cell. One more has the longest list's length if that is over a run,
     * and the count of all the entries. */
    rt_range *lists;
    void *entries; /* rt_point, whose index is the point's number */
    /* The entries' numbers, before and after a pass of sorting; -1 for one that is in `entries`.
     * NULL if their order does not matter. */
    int *unsorted, *sorted;
    int cells, points;
    int sorted_run; /* of `unsorted`, when runs are merged */
} rt_cell_lists;

#endif
