// See conv_thin.cuh. A block takes one tile of pixels through all the chunks.
#include "kernels/deformable/deform_conv/conv_thin.cuh"

template <int CHANNELS> RT_FN void convolve_tile(const conv_params &p)
{
    __shared__ column_chunk columns;
    __shared__ output_tile weights;
    const conv_pixel pixel = pixel_of_lane(p, blockIdx.x);
    const int rows = slot_count(p) * CHANNELS, own_rows = rt_warp() * WARP_ROWS;
    warp_outputs sums = {};
    RT_NO_UNROLL
    for (int first = 0; first < rows; first += CONV_THIN_ROWS) {
        stage_weights(p, first, weights);
        const own_samples<CHANNELS> own = sample_rows<CHANNELS>(p, pixel, first + own_rows);
        RT_UNROLL
        for (int i = 0; i < WARP_ROWS; i++)
            columns[own_rows + i][rt_lane()] =
                first + own_rows + i < rows
                    ? blend_corners(own.samples[i / CHANNELS].point, own.corners[i])
                    : 0;
        __syncthreads();
        add_rows(p, weights, sums, [&](int row) { return columns[row][rt_lane()]; });
        __syncthreads();
    }
    const rt_view &view = p.output.tensor.view;
    RT_UNROLL
    for (int i = 0; i < WARP_OUTPUTS; i++) {
        const int output = rt_warp() * WARP_OUTPUTS + i;
        if (is_there(p, pixel) && output < p.output.segment)
            ((rt_scalar *)view.data)[pixel_offset(&view, pixel, output)] =
                rt_narrow(sums.fours[i / 4].at[i % 4] + bias_of(&p, output));
    }
}

RT_KERNEL(singles, CONV_THREADS, OUTPUTS == CONV_THIN_OUTPUTS ? 4 : 3, const conv_params p)
{
    convolve_tile<1>(p);
}

RT_KERNEL(pairs, CONV_THREADS, OUTPUTS == CONV_THIN_OUTPUTS ? 4 : 3, const conv_params p)
{
    convolve_tile<2>(p);
}
