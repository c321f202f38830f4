/* What the steps of voxelization are given. */
#ifndef VOXEL_PARAMS_H
#define VOXEL_PARAMS_H

#include "kernels/generated/voxelize.h"
#include "kernels/points/sorting.h"

typedef struct voxel_params {
    voxelize_call call;
    rt_sorting sorting; /* the points by their cells' numbers; `cells` stands for none */
    int grid[3], cells;
    /* For the first point of a cell: where the cell starts in `sorting`, and later its voxel. Else
     * -1. */
    int *of_points;
    int *of_tiles; /* the first points in each tile of points, and later before it; then in all */
    int *starts;   /* of each voxel, in `sorting` */
} voxel_params;

#define RT_PARAMS voxel_params

#endif
