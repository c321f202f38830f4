// A block's tile of the pairs, as box_pairs_tile cut them.
#ifndef PAIR_TILE_CUH
#define PAIR_TILE_CUH

#include "kernels/base/device.cuh"
#include "kernels/boxes/box_pairs.h"

struct pair_tile {
    rt_i64 image;
    rt_range rows;
    int first_column;
};

RT_FN pair_tile tile_of_block(const box_pairs &p, int rows, int columns)
{
    rt_i64 image = blockIdx.x;
    const int first_column = rt_take_digit(&image, p.column_tiles) * columns;
    const int first_row = rt_take_digit(&image, p.row_tiles) * rows;
    return {image, {first_row, rt_min(p.counts[0] - first_row, rows)}, first_column};
}

#endif
