// The two matrix products of the backward pass. In both, a tile's columns are some of a group's
// [taps, channels].
#ifndef CONV_PRODUCTS_CUH
#define CONV_PRODUCTS_CUH

#include "kernels/deformable/deform_conv/conv_points.cuh"
#include "kernels/deformable/deform_conv/tile_product.cuh"

// The columns' gradient has few steps and much to store. With two smaller tiles on a
// multiprocessor, one can multiply while the other stores.
using column_sums = tile_sums<RT_TYPE == RT_F64 ? CONV_NARROW : CONV_MEDIUM>;

template <typename Stage> struct stage_filling {
    filling<typename Stage::Rows> rows;
    filling<typename Stage::Columns> columns;
};

// fill(stage, its stage_filling, step) starts the copies of a step's operands.
template <typename Stage, typename Sums, typename Fill>
RT_FN void multiply(rt_range steps, Sums &sums, Fill fill)
{
    Stage *stages = (Stage *)rt_dynamic_shared();
    RT_NO_UNROLL
    for (int turn = 0; turn <= steps.count; turn++) {
        Stage &filled = copies_of(stages, turn), &ready = copies_of(stages, ~turn);
        stage_filling<Stage> coming = {};
        if (turn < steps.count)
            fill(filled, coming, steps.first + turn);
        if (turn > 0)
            multiply_slices<STEP_SLICES>(sums, ready.rows, ready.columns, 0);
        finish_filling([&] {
            put_in_place(filled.rows, coming.rows);
            put_in_place(filled.columns, coming.columns);
        });
    }
    settle(sums);
}

#if RTDET_TIER == 90
template <typename Stage, typename Sums, typename Fill>
RT_FN void multiply_by_wgmma(rt_range steps, Sums &sums, Fill fill)
{
    Stage *stages = (Stage *)wgmma_memory();
    const auto start_copies = [&](rt_u32 step) {
        stage_filling<Stage> unused;
        if ((int)step < steps.count)
            fill(stages[step % CONV_WGMMA_STEPS], unused, steps.first + (int)step);
    };
    constexpr int LEAD = CONV_WGMMA_STEPS - 1;
    RT_NO_UNROLL
    for (int step = 0; step < LEAD; step++) {
        start_copies(step);
        hand_to_wgmma<LEAD - 1>();
        __syncthreads();
    }
    RT_NO_UNROLL
    for (int step = 0; step < steps.count; step++) {
        Stage &ready = stages[(rt_u32)step % CONV_WGMMA_STEPS];
        start_step(sums, ready.rows, ready.columns);
        start_copies(step + LEAD);
        finish_step(sums);
        hand_to_wgmma<LEAD - 1>();
        __syncthreads();
    }
}

template <typename Stage, typename Fill>
RT_FN void multiply(rt_range steps, tile_sums<CONV_MEDIUM> &sums, Fill fill)
{
    multiply_by_wgmma<Stage>(steps, sums, fill);
}

template <typename Stage, typename Fill>
RT_FN void multiply(rt_range steps, tile_sums<CONV_WIDE> &sums, Fill fill)
{
    multiply_by_wgmma<Stage>(steps, sums, fill);
}
#endif

RT_FN int weight_row_vectors(const conv_params &p)
{
    return p.taps.value * vectors_per_tap(p);
}

// Where a vector of a group's [taps, channels] lies in a pixel's column.
RT_FN int vector_in_column(const conv_params &p, int group, int vector)
{
    int tap = vector;
    const int within = rt_take_small_digit(&tap, p.group_vectors);
    return tap * input_vectors(p) + group * vectors_per_tap(p) + within;
}

RT_FN int output_vectors_per_group(const conv_params &p)
{
    return (rt_u32)p.output.padded_segment.value / RT_VECTOR;
}

RT_FN int output_vectors(const conv_params &p)
{
    return (rt_u32)p.output.channels / RT_VECTOR;
}

struct alignas(2 * sizeof(rt_real)) real_pair {
    rt_real first, second;
};

#ifdef rt_narrow_pair
using stored_pair = rt_u32;
#define narrow_pair rt_narrow_pair
#else
using stored_pair = real_pair;
#define narrow_pair(first, second) (real_pair{first, second})
#endif

// Eight of a warp's rows at a time pass through shared memory, so that stores fill whole lines.
RT_FN void store_column_gradient(const conv_params &p, const tile_place &tile, column_sums &sums)
{
    constexpr int VECTORS = column_sums::WARP_COLUMNS / RT_VECTOR;
    constexpr int PADDING = sizeof(stored_pair) / 4; // against bank conflicts
    auto &staged = ((rt_vector(*)[8][VECTORS + PADDING]) rt_dynamic_shared())[rt_warp()];
    const int own = rt_lane() % VECTORS;
    const int vector = (tile.first_column + warp_column<column_sums>()) / RT_VECTOR + own;
    const rt_i64 pitch = (rt_i64)p.taps.value * input_vectors(p);
    rt_vector *first = (rt_vector *)p.columns + vector_in_column(p, tile.group, vector);
    RT_UNROLL
    for (int i = 0; i < 2 * column_sums::DOWN; i++) {
        RT_UNROLL
        for (int j = 0; j < column_sums::ACROSS; j++)
            ((stored_pair *)staged[rt_lane() / 4])[4 * j + rt_lane() % 4] =
                narrow_pair(sum_at(sums, i, j, 0), sum_at(sums, i, j, 1));
        __syncwarp();
        RT_UNROLL
        for (int done = 0; done < 8; done += RT_WARP / VECTORS) {
            const int row = done + rt_lane() / VECTORS;
            const int pixel = tile.first_row + warp_row<column_sums>() + 8 * i + row;
            if (pixel < p.pixels && vector < weight_row_vectors(p))
                first[pixel * pitch] = staged[row][own];
        }
        __syncwarp();
    }
}

// The rows are pixels, and the inner dimension is the group's output channels.
RT_KERNEL(column_gradient, CONV_THREADS, PRODUCT_BLOCKS, const conv_params p)
{
    using Stage = product_stage<column_sums::COLUMNS, false, true>;
    const tile_place tile = place_of_block(p, column_sums::COLUMNS);
    const int outputs = p.output.segment;
    const int weight_vector = tile.first_column / RT_VECTOR + own_vector<Stage::Columns>();
    column_sums sums = {};
    multiply<Stage>(tile.steps, sums, [&](Stage &stage, stage_filling<Stage> &coming, int step) {
        const int vector = step * CONV_STEP_VECTORS + own_vector<Stage::Rows>();
        start_filling(stage.rows, coming.rows, p.output.packed,
                      (rt_i64)tile.first_row * output_vectors(p) +
                          tile.group * output_vectors_per_group(p) + vector,
                      output_vectors(p),
                      vector < output_vectors_per_group(p) ? p.pixels - tile.first_row : 0);
        const int first = step * STEP_DEPTH;
        start_filling(
            stage.columns, coming.columns, p.weight.packed,
            (rt_i64)(tile.group * outputs + first) * weight_row_vectors(p) + weight_vector,
            weight_row_vectors(p), weight_vector < weight_row_vectors(p) ? outputs - first : 0);
    });
    store_column_gradient(p, tile, sums);
}

// The rows are the group's output channels, and the inner dimension is the pixels. Each part of
// that gets a copy of the packed weight's shape.
template <typename Sums> RT_FN void sum_weight_gradient(const conv_params &p)
{
    using Stage = product_stage<Sums::COLUMNS, true, true>;
    const tile_place tile = place_of_block(p, Sums::COLUMNS);
    const int row_vector = tile.first_row / RT_VECTOR + own_vector<typename Stage::Rows>();
    const int column_vector = tile.first_column / RT_VECTOR + own_vector<typename Stage::Columns>();
    const int within = vector_in_column(p, tile.group, column_vector);
    const rt_i64 pitch = (rt_i64)p.taps.value * input_vectors(p);
    Sums sums = {};
    multiply<Stage>(tile.steps, sums, [&](Stage &stage, stage_filling<Stage> &coming, int step) {
        const int first = step * STEP_DEPTH;
        start_filling(stage.rows, coming.rows, p.output.packed,
                      (rt_i64)first * output_vectors(p) + tile.group * output_vectors_per_group(p) +
                          row_vector,
                      output_vectors(p),
                      row_vector < output_vectors_per_group(p) ? p.pixels - first : 0);
        start_filling(stage.columns, coming.columns, p.columns, first * pitch + within, pitch,
                      column_vector < weight_row_vectors(p) ? p.pixels - first : 0);
    });

    const int outputs = p.output.segment, pairs = weight_row_vectors(p) * RT_VECTOR / 2;
    const rt_i64 first_row = (rt_i64)blockIdx.y * p.weight.tensor.shape[0] + tile.group * outputs;
    RT_UNROLL
    for (int i = 0; i < 2 * Sums::DOWN; i++) {
        const int row = tile.first_row + own_row<Sums>(i);
        if (row >= outputs)
            break;
        RT_UNROLL
        for (int j = 0; j < Sums::ACROSS; j++) {
            const int pair = (tile.first_column + own_column_pair<Sums>(j)) / 2;
            if (pair < pairs)
                ((real_pair *)p.partial_sums)[(first_row + row) * pairs + pair] = {
                    sum_at(sums, i, j, 0), sum_at(sums, i, j, 1)};
        }
    }
}

RT_KERNEL(weight_gradient_narrow, CONV_THREADS, PRODUCT_BLOCKS, const conv_params p)
{
    sum_weight_gradient<tile_sums<CONV_NARROW>>(p);
}

#if RT_TYPE != RT_F64
RT_KERNEL(weight_gradient_large, CONV_THREADS, 1, const conv_params p)
{
    sum_weight_gradient<tile_sums<LARGE_TILE>>(p);
}
#endif

#endif
