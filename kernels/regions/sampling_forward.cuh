// The frame's forward pass. A block pools a tile of bins and channels in shared memory. A warp
// places the samples of its bins, and then takes them in turn with its lanes across the channels.
#ifndef SAMPLING_FORWARD_CUH
#define SAMPLING_FORWARD_CUH

#include "kernels/parts/pack.cuh"
#include "kernels/regions/warp_samples.cuh"

// Calls take(sample) for the round's samples of one of the warp's bins.
template <typename Take> RT_FN void for_bin_samples(const sample_round &round, int bin, Take take)
{
    rt_u32 lanes = round.weighty & ((1u << BIN_LANES) - 1) << bin * BIN_LANES;
    RT_NO_UNROLL
    for (; lanes; lanes &= lanes - 1) {
        placed_sample sample;
        sample.corner = __shfl_sync(RT_ALL_LANES, round.own.corner, rt_lowest_bit(lanes));
        RT_UNROLL
        for (int pixel = 0; pixel < 4; pixel++)
            sample.weights[pixel] =
                __shfl_sync(RT_ALL_LANES, round.own.weights[pixel], rt_lowest_bit(lanes));
        take(sample);
    }
}

// A lane's channel i lies at offset_of(i).
template <typename Offset, int CHANNELS>
RT_FN void add_sample(const rt_view &map, const placed_sample &sample, Offset offset_of,
                      rt_real (&sums)[CHANNELS])
{
    rt_scalar loaded[4][CHANNELS];
    RT_UNROLL
    for (int pixel = 0; pixel < 4; pixel++) {
        const rt_i64 at = sample.corner + offset_from_corner(&map, pixel);
        RT_UNROLL
        for (int i = 0; i < CHANNELS; i++)
            loaded[pixel][i] =
                sample.weights[pixel] != 0 ? ((const rt_scalar *)map.data)[at + offset_of(i)] : 0;
    }
    RT_UNROLL
    for (int pixel = 0; pixel < 4; pixel++) {
        RT_UNROLL
        for (int i = 0; i < CHANNELS; i++)
            sums[i] += sample.weights[pixel] * rt_widen(loaded[pixel][i]);
    }
}

RT_KERNEL(pool, SAMPLING_THREADS, RT_BLOCKS(3, 2), const sampling_params p)
{
    __shared__ rt_tile tile;
    const rt_view &map = p.input.view;
    for_block_tiles(tile, p.pooled, [&](int first_channel) {
        const lane_channels channels = channels_of_lane(p, map, first_channel);
        for_rounds(p, map, first_channel, [&](const sample_round &round) {
            RT_NO_UNROLL
            for (int bin = 0; bin < WARP_PLACES; bin++) {
                rt_real *values = values_of_bin(tile, bin), sums[LANE_CHANNELS];
                RT_UNROLL
                for (int i = 0; i < LANE_CHANNELS; i++)
                    sums[i] = round.is_first ? 0 : values[i * RT_WARP];
                for_bin_samples(round, bin, [&](const placed_sample &sample) {
                    // Offsets that are constants cost no instructions.
                    if (channels.are_adjacent)
                        add_sample(
                            map, sample, [&](int i) { return channels.offsets[0] + i * RT_WARP; },
                            sums);
                    else
                        add_sample(map, sample, [&](int i) { return channels.offsets[i]; }, sums);
                });
                RT_UNROLL
                for (int i = 0; i < LANE_CHANNELS; i++)
                    values[i * RT_WARP] = sums[i];
            }
        });
        __syncthreads();
        store_tile(tile, p.pooled);
    });
}

#ifdef SAMPLING_HAS_ONE_SAMPLE
// Without a tile: a thread takes one bin of a few channels, and its neighbours the next bins. That
// suits a planar map whose channels would leave tiles half empty.
RT_KERNEL(pool_by_bins, SAMPLING_THREADS, 3, const sampling_params p)
{
    bin_place bin = {rt_thread_index(), 0, {0, 0}};
    if (bin.roi >= p.pooled.places)
        return;
    bin.at[RT_X] = rt_take_digit(&bin.roi, p.pooled.columns);
    bin.at[RT_Y] = rt_take_digit(&bin.roi, p.pooled.rows);
    const bin_plan plan = plan_bin(&p, bin);
    const placed_sample sample =
        plan.samples.image >= 0 ? place_sample(&p, &p.input.view, &plan, 0, 0) : placed_sample{};
    const int last = p.pooled.segment - 1;
    const rt_i64 stride = p.channel_step * p.input.view.stride[1];
    RT_NO_UNROLL
    for (int first = blockIdx.y * SAMPLING_BIN_CHANNELS; first <= last;
         first += gridDim.y * SAMPLING_BIN_CHANNELS) {
        rt_real sums[SAMPLING_BIN_CHANNELS] = {};
        add_sample(
            p.input.view, sample, [&](int c) { return rt_min(first + c, last) * stride; }, sums);
        rt_scalar *target = pooled_element(&p, bin, first);
        RT_UNROLL
        for (int c = 0; c < SAMPLING_BIN_CHANNELS; c++)
            if (first + c <= last)
                target[c * p.pooled.tensor.view.stride[1]] = rt_narrow(sums[c]);
    }
}
#endif

#endif
