// Box IoU. Forward is bound by its stores. A thread keeps boxes of the second set in registers and
// walks down the rows, so that a warp's stores are adjacent and its reads of a row's box are
// shared.
#include "kernels/boxes/box_iou/box_iou_math.h"
#include "kernels/boxes/pair_tile.cuh"

// A division checks its operands, which costs as much as the rest of an IoU. Boxes whose
// coordinates are 0 or of a sane size need no check: nothing can overflow or underflow.
RT_FN bool is_tame(rt_real coordinate)
{
    return coordinate == 0 ||
           (rt_abs(coordinate) >= 1.0f / (1 << 16) && rt_abs(coordinate) <= 1 << 20);
}

RT_FN bool is_tame(rt_box box)
{
    return RT_TYPE == RT_F32 && is_tame(box.x1) && is_tame(box.y1) && is_tame(box.x2) &&
           is_tame(box.y2);
}

// The same bits as overlap_of.
RT_FN float overlap_of_tame(const box_pairs &p, const measured_box &a, const measured_box &b)
{
    const rt_real shared = rt_shared_area(a.box, b.box, (rt_real)p.offset);
    return rt_divide_unchecked(
        shared, rt_greater(unclamped_whole(&p, a, b, shared), (rt_real)(p.offset ? 1 : 1e-30f)));
}

struct alignas(16) staged_box {
    measured_box measured;
    bool is_tame;
};

// Of every `step`th row from `first` on.
template <int ROWS>
RT_FN const staged_box *stage_rows(const box_pairs &p, rt_i64 image, int first, int step, int count)
{
    __shared__ staged_box rows[ROWS];
    if ((int)threadIdx.x < count) {
        const measured_box measured = load_measured(&p, 0, image, first + threadIdx.x * step);
        rows[threadIdx.x] = {measured, is_tame(measured.box)};
    }
    __syncthreads();
    return rows;
}

struct alignas(16) overlap_run {
    rt_real at[BOX_IOU_RUN];
};

// A thread stores a run of columns at once. Rows that are BOX_IOU_RUN apart are aligned alike, so a
// block takes those, and shifts its columns to suit them.
RT_KERNEL(wide, BOX_PAIRS_THREADS, 4, const box_pairs p)
{
    const pair_tile tile = tile_of_block(p, BOX_IOU_WIDE_ROWS, BOX_IOU_WIDE_COLUMNS);
    const int first_row = tile.rows.first + blockIdx.y;
    const int count = (tile.rows.count - (int)blockIdx.y + BOX_IOU_RUN - 1) / BOX_IOU_RUN;
    if (count == 0)
        return;
    const rt_i64 *stride = p.iou.stride;
    const rt_i64 row = pair_offset(&p, tile.image, first_row, 0);
    const int shift = ((rt_u64)p.iou.data / sizeof(rt_real) + row) % BOX_IOU_RUN;
    const int column = tile.first_column + threadIdx.x * BOX_IOU_RUN - shift;

    measured_box own[BOX_IOU_RUN];
    bool is_quick = stride[2] == 1 && column >= 0 && column + BOX_IOU_RUN <= p.counts[1];
    RT_UNROLL
    for (int i = 0; i < BOX_IOU_RUN; i++) {
        own[i] = load_measured(&p, 1, tile.image, rt_min(rt_max(column + i, 0), p.counts[1] - 1));
        is_quick &= is_tame(own[i].box);
    }
    const staged_box *rows =
        stage_rows<BOX_IOU_WIDE_ROWS / BOX_IOU_RUN>(p, tile.image, first_row, BOX_IOU_RUN, count);
    RT_NO_UNROLL
    for (int done = 0; done < count; done++) {
        const staged_box first = rows[done];
        const rt_i64 target = row + (done * BOX_IOU_RUN * stride[1] + column * stride[2]);
        if (is_quick && first.is_tame) {
            overlap_run run;
            RT_UNROLL
            for (int i = 0; i < BOX_IOU_RUN; i++)
                run.at[i] = overlap_of_tame(p, first.measured, own[i]);
            *(overlap_run *)((rt_real *)p.iou.data + target) = run;
        } else {
            RT_UNROLL
            for (int i = 0; i < BOX_IOU_RUN; i++)
                if (column + i >= 0 && column + i < p.counts[1])
                    store_pair(&p, target + i * stride[2], overlap_of(&p, first.measured, own[i]));
        }
    }
}

// The block's threads cover several whole rows at a time.
RT_KERNEL(tall, BOX_PAIRS_THREADS, 4, const box_pairs p)
{
    const pair_tile tile = tile_of_block(p, BOX_IOU_TALL_ROWS, BOX_IOU_TALL_COLUMNS);
    const int columns = p.counts[1], step = BOX_PAIRS_THREADS / columns;
    const int first = threadIdx.x / columns, column = threadIdx.x % columns;
    const measured_box own = load_measured(&p, 1, tile.image, column);
    const staged_box *rows =
        stage_rows<BOX_IOU_TALL_ROWS>(p, tile.image, tile.rows.first, 1, tile.rows.count);
    for (int row = first; first < step && row < tile.rows.count; row += step)
        store_pair(&p, pair_offset(&p, tile.image, tile.rows.first + row, column),
                   overlap_of(&p, rows[row].measured, own));
}

RT_KERNEL(aligned, BOX_PAIRS_THREADS, 4, const box_pairs p)
{
    const pair_tile tile = tile_of_block(p, BOX_PAIRS_THREADS, 1);
    const int index = tile.rows.first + threadIdx.x;
    if (index < p.counts[0])
        store_pair(&p, pair_offset(&p, tile.image, index, index),
                   overlap_of(&p, load_measured(&p, 0, tile.image, index),
                              load_measured(&p, 1, tile.image, index)));
}

RT_KERNEL(gradient_by_thread, BOX_PAIRS_THREADS, 4, const box_pairs p)
{
    const rt_i64 image = rt_thread_index() / p.counts[p.side];
    const int index = (int)(rt_thread_index() - image * p.counts[p.side]);
    if (image < p.images)
        store_gradient(&p, image, index, corner_gradient(&p, image, index, 0, 1));
}

RT_KERNEL(gradient_by_block, BOX_PAIRS_THREADS, 4, const box_pairs p)
{
    const int image = blockIdx.x / p.counts[p.side], index = blockIdx.x % p.counts[p.side];
    const rt_box own = corner_gradient(&p, image, index, threadIdx.x, BOX_PAIRS_THREADS);
    const rt_box sums = {
        rt_block_sum<BOX_PAIRS_THREADS>(own.x1), rt_block_sum<BOX_PAIRS_THREADS>(own.y1),
        rt_block_sum<BOX_PAIRS_THREADS>(own.x2), rt_block_sum<BOX_PAIRS_THREADS>(own.y2)};
    if (threadIdx.x == 0)
        store_gradient(&p, image, index, sums);
}
