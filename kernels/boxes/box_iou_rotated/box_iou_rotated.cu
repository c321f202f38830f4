// Rotated IoU. Few pairs overlap, and those cost far more than the rest. So a warp first stores 0
// for all its pairs and lists those whose upright bounds meet; then its lanes share out that list.
#include "kernels/boxes/box_iou_rotated/box_iou_rotated_params.h"
#include "kernels/boxes/pair_tile.cuh"
#include "kernels/boxes/pair_values.h"
#include "kernels/boxes/rotated_box.h"

RT_FN rt_rotated_box load_box(const box_pairs &p, int side, rt_i64 image, int index)
{
    return rt_load_rotated_box(&p.boxes[side], image, index, p.quarter_turn);
}

struct alignas(16) bounds {
    rt_real x, y, half_width, half_height;
};

RT_FN bounds bounds_of(rt_rotated_box box)
{
    return {box.x, box.y, rt_half_span(box, RT_X), rt_half_span(box, RT_Y)};
}

RT_FN bool meet(bounds a, bounds b)
{
    return (rt_abs(a.x - b.x) <= a.half_width + b.half_width) &
           (rt_abs(a.y - b.y) <= a.half_height + b.half_height);
}

RT_KERNEL(pairs, BOX_PAIRS_THREADS, 4, const box_pairs p)
{
    __shared__ rt_rotated_box rows[ROTATED_IOU_ROWS], columns[BOX_PAIRS_THREADS];
    __shared__ bounds row_bounds[ROTATED_IOU_ROWS];
    __shared__ rt_u16 lists[BOX_PAIRS_THREADS / RT_WARP][ROTATED_IOU_ROWS * RT_WARP];
    const pair_tile tile = tile_of_block(p, ROTATED_IOU_ROWS, BOX_PAIRS_THREADS);
    const int own = threadIdx.x;
    const bool is_there = tile.first_column + own < p.counts[1];
    if (own < tile.rows.count) {
        rows[own] = load_box(p, 0, tile.image, tile.rows.first + own);
        row_bounds[own] = bounds_of(rows[own]);
    }
    if (is_there)
        columns[own] = load_box(p, 1, tile.image, tile.first_column + own);
    __syncthreads();

    const rt_i64 corner = pair_offset(&p, tile.image, tile.rows.first, tile.first_column);
    rt_u32 near = 0;
    if (is_there) {
        const bounds mine = bounds_of(columns[own]);
        RT_UNROLL_BY(4)
        for (int row = 0; row < tile.rows.count; row++) {
            near |= (rt_u32)meet(mine, row_bounds[row]) << row;
            store_pair(&p, corner + (row * p.iou.stride[1] + own * p.iou.stride[2]), 0);
        }
    }
    rt_u16 *list = lists[rt_warp()];
    int end = rt_running_sum<RT_WARP>(__popc(near));
    const int total = __shfl_sync(RT_ALL_LANES, end, RT_WARP - 1);
    for (; near; near &= near - 1)
        list[--end] = (rt_u16)(rt_lowest_bit(near) * BOX_PAIRS_THREADS + own);
    __syncwarp();
    for (int i = rt_lane(); i < total; i += RT_WARP) {
        const int row = list[i] / BOX_PAIRS_THREADS, column = list[i] % BOX_PAIRS_THREADS;
        store_pair(&p, corner + (row * p.iou.stride[1] + column * p.iou.stride[2]),
                   rt_rotated_iou(rows[row], columns[column], p.is_over_first));
    }
}

RT_KERNEL(aligned, BOX_PAIRS_THREADS, 4, const box_pairs p)
{
    const pair_tile tile = tile_of_block(p, BOX_PAIRS_THREADS, 1);
    const int index = tile.rows.first + threadIdx.x;
    if (index < p.counts[0])
        store_pair(&p, pair_offset(&p, tile.image, index, index),
                   rt_rotated_iou(load_box(p, 0, tile.image, index),
                                  load_box(p, 1, tile.image, index), p.is_over_first));
}
