// See conv_thin.cuh. A block takes one chunk through some tiles of pixels, and leaves a part of the
// weight's gradient. The bias counts as the weight of one more row, of ones.
#include "kernels/deformable/deform_conv/conv_thin.cuh"
#include "kernels/parts/float_sums.cuh"

RT_FN void column_gradients(const conv_params &p, const output_tile &weights,
                            const output_tile &grads, float (&sums)[WARP_ROWS])
{
    RT_NO_UNROLL
    for (int four = 0; 4 * four < p.output.segment; four++) {
        const four_outputs grad = grads[rt_lane()][four];
        RT_UNROLL
        for (int i = 0; i < WARP_ROWS; i++) {
            const four_outputs weight = weights[rt_warp() * WARP_ROWS + i][four];
            RT_UNROLL
            for (int j = 0; j < 4; j++)
                sums[i] += grad.at[j] * weight.at[j];
        }
    }
}

// Passes the gradients of one slot's rows on to its point and to the input.
template <int CHANNELS>
RT_FN void spread_slot(const conv_params &p, conv_pixel pixel, int slot, const conv_sample &sample,
                       const corner_values *corners, const float *grads)
{
    const rt_view &sums = p.grad_input;
    const rt_i64 at =
        rt_offset(&sums, pixel.image, first_channel_of(p, slot), sample.top, sample.left);
    float dots[4] = {};
    RT_UNROLL
    for (int corner = 0; corner < 4; corner++) {
        const float weight = rt_corner_weight(sample.point, corner);
        RT_UNROLL
        for (int c = 0; c < CHANNELS; c++) {
            dots[corner] += grads[c] * corners[c].at[corner];
            if (sums.data && has_corner(p, sample, corner) && weight != 0)
                rt_add_to_global((float *)sums.data +
                                     (at + c * sums.stride[1] + corner_offset(sums, corner)),
                                 weight * grads[c]);
        }
    }
    store_point_gradient(&p, pixel, slot, rt_differentiate_point(sample.point, dots));
}

RT_FN warp_outputs *part_of_row(const conv_params &p, int row, int part)
{
    return (warp_outputs *)p.partial_sums + ((rt_i64)row * p.parts + part) * WARPS;
}

template <int CHANNELS> RT_FN void differentiate_chunk(const conv_params &p)
{
    __shared__ column_chunk columns;
    __shared__ output_tile weights, grads;
    const rt_view &output = p.output.tensor.view;
    const int rows = slot_count(p) * CHANNELS, first = blockIdx.x * CONV_THIN_ROWS,
              own_rows = rt_warp() * WARP_ROWS;
    stage_weights(p, first, weights);
    warp_outputs weight_sums = {};
    RT_NO_UNROLL
    for (int tile = blockIdx.y; tile * RT_WARP < p.pixels; tile += p.parts) {
        const conv_pixel pixel = pixel_of_lane(p, tile);
        stage_outputs(p, output, pixel_offset(&output, pixel, 0), 1, is_there(p, pixel), grads);
        const own_samples<CHANNELS> own = sample_rows<CHANNELS>(p, pixel, first + own_rows);
        RT_UNROLL
        for (int i = 0; i < WARP_ROWS; i++)
            columns[own_rows + i][rt_lane()] =
                is_there(p, pixel) && first + own_rows + i < rows
                    ? blend_corners(own.samples[i / CHANNELS].point, own.corners[i])
                    : 1;
        __syncthreads();
        float column_grads[WARP_ROWS] = {};
        column_gradients(p, weights, grads, column_grads);
        RT_UNROLL
        for (int i = 0; i < WARP_ROWS; i += CHANNELS)
            if (is_there(p, pixel) && first + own_rows + i < rows)
                spread_slot<CHANNELS>(p, pixel, (first + own_rows + i) / CHANNELS,
                                      own.samples[i / CHANNELS], own.corners + i, column_grads + i);
        add_rows(p, grads, weight_sums, [&](int place) { return columns[rt_lane()][place]; });
        __syncthreads();
    }
    if (first + rt_lane() <= rows)
        part_of_row(p, first + rt_lane(), blockIdx.y)[rt_warp()] = weight_sums;
}

RT_KERNEL(singles, CONV_THREADS, OUTPUTS == CONV_THIN_OUTPUTS ? 3 : 2, const conv_params p)
{
    differentiate_chunk<1>(p);
}

RT_KERNEL(pairs, CONV_THREADS, OUTPUTS == CONV_THIN_OUTPUTS ? 3 : 2, const conv_params p)
{
    differentiate_chunk<2>(p);
}

// A block to a row. It adds in a fixed order, so these gradients repeat.
RT_KERNEL(add_parts, CONV_THREADS, 4, const conv_params p)
{
    constexpr int TEAMS = CONV_THREADS / OUTPUTS;
    __shared__ float by_team[TEAMS][OUTPUTS];
    const int row = blockIdx.x, team = threadIdx.x / OUTPUTS, output = threadIdx.x % OUTPUTS;
    float sum = 0;
    RT_UNROLL_BY(8)
    for (int part = team; part < p.parts; part += TEAMS)
        sum += ((const float *)part_of_row(p, row, part))[output];
    by_team[team][output] = sum;
    __syncthreads();
    const bool is_bias = row == slot_count(p) * p.input.segment;
    const rt_view &target = is_bias ? p.grad_bias : p.grad_weight;
    if (team != 0 || output >= p.output.segment || !target.data)
        return;
    for (int other = 1; other < TEAMS; other++)
        sum += by_team[other][output];
    rt_store_real(&target,
                  output * target.stride[0] + (is_bias ? 0 : weight_offset(p, target, row)), sum);
}
