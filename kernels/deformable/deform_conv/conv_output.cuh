// How the forward product's sums reach the output. They pass through shared memory, half of a
// tile's columns at a time, so that a warp's stores lie together.
#ifndef CONV_OUTPUT_CUH
#define CONV_OUTPUT_CUH

#include "kernels/deformable/deform_conv/conv_points.cuh"
#include "kernels/deformable/deform_conv/tile_product.cuh"

RT_FN int outputs_per_group(const conv_params &p)
{
    return p.output.segment;
}

// Partial sums are [parts, channels, pixels].
RT_FN rt_i64 partial_offset(const conv_params &p, int part, int channel, int pixel)
{
    return ((rt_i64)part * p.output.tensor.shape[1] + channel) * p.pixels + pixel;
}

// It takes the place of the operands.
template <int COLUMNS> struct staged_sums {
    static constexpr int HALF = COLUMNS / 2;
    rt_real sums[HALF][CONV_ROWS + 4]; // padded against bank conflicts
    rt_i64 rows[CONV_ROWS];            // where each goes
    rt_real biases[COLUMNS];
};

template <typename Sums, typename Staged>
RT_FN void stage_half(Sums &sums, int half, Staged &staged)
{
    RT_UNROLL
    for (int j = 0; j < Sums::ACROSS; j++) {
        const int column = own_column_pair<Sums>(j) - half * Staged::HALF;
        if ((warp_column<Sums>() + 8 * j) / Staged::HALF != half)
            continue;
        RT_UNROLL
        for (int i = 0; i < 4 * Sums::DOWN; i++)
            staged.sums[column + i % 2][own_row<Sums>(i / 2)] = sum_at(sums, i / 2, j, i % 2);
    }
}

// `result` is at the half's first column, and `columns` are left from there.
template <typename Staged, typename Element, typename Convert>
RT_FN void store_half(const Staged &staged, int half, int rows, int columns, Element *result,
                      rt_i64 stride, Convert convert)
{
    const rt_real *biases = staged.biases + half * Staged::HALF;
    columns = rt_min(columns, Staged::HALF);
    if (stride == 1) {
        const int column = threadIdx.x % Staged::HALF;
        for (int row = threadIdx.x / Staged::HALF; row < rows && column < columns;
             row += CONV_THREADS / Staged::HALF)
            result[staged.rows[row] + column] = convert(staged.sums[column][row] + biases[column]);
        return;
    }
    const int row = threadIdx.x % CONV_ROWS;
    if (row >= rows)
        return;
    Element *target = result + staged.rows[row];
    RT_UNROLL_BY(8)
    for (int column = threadIdx.x / CONV_ROWS; column < columns; column += CONV_THREADS / CONV_ROWS)
        target[column * stride] = convert(staged.sums[column][row] + biases[column]);
}

template <typename Sums>
RT_FN void store_sums(const conv_params &p, const tile_place &tile, Sums &sums)
{
    using Staged = staged_sums<Sums::COLUMNS>;
    static_assert(sizeof(Staged) <=
                      CONV_OPERAND_BYTES(RTDET_TIER, 2 * CONV_ROWS + CONV_COPIED_STEPS(RTDET_TIER) *
                                                                         Sums::COLUMNS),
                  "fits");
    Staged &staged = *(Staged *)rt_dynamic_shared();
    const rt_view &output = p.output.tensor.view;
    const bool is_partial = p.parts > 1;
    const int first_channel = tile.group * outputs_per_group(p) + tile.first_column;
    const int rows = rt_min(p.pixels - tile.first_row, CONV_ROWS);
    const int columns = outputs_per_group(p) - tile.first_column, own = threadIdx.x;
    if (own < rows)
        staged.rows[own] =
            is_partial ? partial_offset(p, blockIdx.y, first_channel, tile.first_row + own)
                       : pixel_offset(&output, pixel_at(p, tile.first_row + own), first_channel);
    if (own < Sums::COLUMNS)
        staged.biases[own] =
            own < columns && blockIdx.y == 0 ? bias_of(&p, first_channel + own) : 0;

    const rt_i64 stride = is_partial ? p.pixels : output.stride[1];
    RT_UNROLL
    for (int half = 0; half < 2; half++) {
        const int first = half * Staged::HALF;
        if (first >= columns)
            return;
        if (half > 0)
            __syncthreads();
        stage_half(sums, half, staged);
        __syncthreads();
        if (sizeof(rt_scalar) == sizeof(rt_real) || is_partial)
            store_half(staged, half, rows, columns - first,
                       (rt_real *)(is_partial ? p.partial_sums : output.data) + first * stride,
                       stride, [](rt_real value) { return value; });
        else
            store_half(staged, half, rows, columns - first,
                       (rt_scalar *)output.data + first * stride, stride,
                       [](rt_real value) { return rt_narrow(value); });
    }
}

// A thread takes a few channels of one pixel.
RT_KERNEL(add_parts, CONV_THREADS, 4, const conv_params p)
{
    rt_i64 group = rt_thread_index();
    const int pixel = rt_take_digit(&group, p.pixel_radix), channels = p.output.tensor.shape[1];
    const int first = (int)group * CONV_SUMMED_CHANNELS;
    if (first >= channels)
        return;
    rt_real sums[CONV_SUMMED_CHANNELS] = {};
    for (int part = 0; part < p.parts; part++) {
        RT_UNROLL
        for (int i = 0; i < CONV_SUMMED_CHANNELS; i++)
            sums[i] += ((const rt_real *)p.partial_sums)[partial_offset(
                p, part, rt_min(first + i, channels - 1), pixel)];
    }
    const rt_view &output = p.output.tensor.view;
    rt_scalar *target = (rt_scalar *)output.data + pixel_offset(&output, pixel_at(p, pixel), first);
    RT_UNROLL
    for (int i = 0; i < CONV_SUMMED_CHANNELS; i++)
        if (first + i < channels)
            target[i * output.stride[1]] = rt_narrow(sums[i]);
}

#endif
