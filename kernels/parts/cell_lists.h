/* The transpose of bilinear sampling, without atomic additions of floats.
 *
 * A cell is 2 x 2 pixels of a map, named by its upper left one. The points are listed by
 * their cells, and each pixel then sums over the lists of the four cells that hold it. If the lists
 * are sorted, the sums repeat bit for bit. */
#ifndef RT_CELL_LISTS_H
#define RT_CELL_LISTS_H

#include "kernels/base/types.h"

#define RT_LIST_THREADS 256
/* Of an rt_point. */
#define RT_POINT_BYTES(type) ((type) == RT_F64 ? 32 : 16)

typedef struct rt_cell_lists {
    rt_range *lists; /* in `entries`, for each cell. One more counts all the entries. */
    void *entries;   /* rt_point, whose index is the point's number */
    int *unsorted;   /* the entries' numbers; NULL if their order does not matter */
    int cells, points;
} rt_cell_lists;

#endif
