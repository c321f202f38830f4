// Deformable convolution of small groups, which would leave a product's tiles nearly empty. A
// thread takes one pixel and some outputs of one group, and reads every tensor where it lies.
#include "kernels/deformable/deform_conv/conv_corners.cuh"

struct alignas(16) output_reals {
    rt_real at[CONV_DIRECT_OUTPUTS];
};

struct output_share {
    int group;
    rt_range outputs;
};

RT_FN output_share share_of_block(const conv_params &p)
{
    int group = blockIdx.y;
    const int first = rt_take_small_digit(&group, p.column_tiles) * CONV_DIRECT_OUTPUTS;
    return {
        group,
        {group * p.output.segment + first, rt_min(p.output.segment - first, CONV_DIRECT_OUTPUTS)}};
}

// They are [channels, taps].
RT_FN const output_reals *stage_weights(const conv_params &p, rt_range outputs)
{
    output_reals *weights = (output_reals *)rt_dynamic_shared();
    const rt_view &view = p.weight.tensor.view;
    const int count = p.weight.tensor.shape[1] * p.taps.value * CONV_DIRECT_OUTPUTS;
    for (int index = threadIdx.x; index < count; index += CONV_THREADS) {
        const int output = index % CONV_DIRECT_OUTPUTS;
        int channel = index / CONV_DIRECT_OUTPUTS, row = rt_take_small_digit(&channel, p.taps);
        const int column = rt_take_small_digit(&row, p.kernel_width);
        const rt_i64 at = rt_offset(&view, outputs.first + output, channel, row, column);
        weights[index / CONV_DIRECT_OUTPUTS].at[output] =
            output < outputs.count ? rt_widen(((const rt_scalar *)view.data)[at]) : 0;
    }
    __syncthreads();
    return weights;
}

// Adds what one tap samples in some channels of one offset group.
RT_FN void add_tap(const conv_params &p, int image, rt_range channels, conv_sample sample,
                   const output_reals *weights, output_reals &sums)
{
    const rt_view &input = p.input.tensor.view;
    rt_i64 at = rt_offset(&input, image, channels.first, sample.top, sample.left);
    RT_UNROLL_BY(2)
    for (int c = 0; c < channels.count; c++, at += input.stride[1], weights += p.taps.value) {
        const rt_real value = blend_corners(sample.point, read_corners(p, sample, at));
        const output_reals own = *weights;
        RT_UNROLL
        for (int i = 0; i < CONV_DIRECT_OUTPUTS; i++)
            sums.at[i] += value * own.at[i];
    }
}

RT_KERNEL(convolve, CONV_THREADS, RT_TYPE == RT_F64 ? 2 : 4, const conv_params p)
{
    const output_share share = share_of_block(p);
    const output_reals *weights = stage_weights(p, share.outputs);
    rt_i64 image = rt_thread_index();
    if (image >= p.output.places)
        return;
    const int column = rt_take_digit(&image, p.output.columns),
              row = rt_take_digit(&image, p.output.rows);
    const conv_pixel pixel = {(int)image, row, column};

    // A segment of the channels lies within one group and one offset group.
    const int channels = p.weight.tensor.shape[1], taps = p.taps.value;
    output_reals sums = {};
    RT_NO_UNROLL
    for (int first = 0; first < channels; first += p.input.segment) {
        const rt_range segment = {share.group * channels + first, p.input.segment};
        const int offset_group = segment.first / (p.input.tensor.shape[1] / p.offset_groups);
        RT_NO_UNROLL
        for (int tap = 0; tap < taps; tap++)
            add_tap(p, pixel.image, segment, sample_of(&p, pixel, offset_group * taps + tap),
                    weights + first * taps + tap, sums);
    }

    const rt_view &output = p.output.tensor.view;
    rt_scalar *target =
        (rt_scalar *)output.data + pixel_offset(&output, pixel, share.outputs.first);
    RT_UNROLL
    for (int i = 0; i < CONV_DIRECT_OUTPUTS; i++)
        if (i < share.outputs.count)
            target[i * output.stride[1]] =
                rt_narrow(sums.at[i] + bias_of(&p, share.outputs.first + i));
}
