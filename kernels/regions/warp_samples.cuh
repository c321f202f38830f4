// How a warp goes through the samples of its bins, in both directions.
//
// In a round each lane places one sample, a few lanes to a bin. The warp then takes the samples, or
// their pixels, in turn, with its lanes across the channels. So the geometry is worked out once for
// a whole tile's channels, and every access to the map is a run of adjacent channels.
#ifndef SAMPLING_WARP_SAMPLES_CUH
#define SAMPLING_WARP_SAMPLES_CUH

#include "kernels/parts/tile.cuh"
#include "kernels/regions/sample.h"

constexpr int BIN_LANES = RT_WARP / WARP_PLACES;

// A lane's channels of the map. Those past the section's end repeat its last one.
struct lane_channels {
    rt_i64 offsets[LANE_CHANNELS];
    bool are_adjacent; // in memory, for the whole warp
};

RT_FN lane_channels channels_of_lane(const sampling_params &p, const rt_view &map,
                                     int first_channel)
{
    rt_i64 section = first_channel;
    const int first = rt_take_digit(&section, p.pooled.padded_segment) + rt_lane();
    lane_channels channels;
    channels.are_adjacent = p.channel_step * map.stride[1] == 1 &&
                            first - rt_lane() + TILE_CHANNELS <= p.pooled.segment;
    RT_UNROLL
    for (int i = 0; i < LANE_CHANNELS; i++)
        channels.offsets[i] =
            (section * p.pooled.segment + rt_min(first + i * RT_WARP, p.pooled.segment - 1)) *
            p.channel_step * map.stride[1];
    return channels;
}

struct sample_round {
    placed_sample own;
    rt_u32 weighty; // the lanes whose samples touch the map
    bool is_first;
    int image; // of this lane's bin, or -1
};

// Each BIN_LANES threads have one of the tile's bins. Past the last bin it is the first.
RT_FN rt_i64 own_place()
{
    return first_place_of_tile() + threadIdx.x / BIN_LANES;
}

RT_FN bin_plan plan_own_bin(const sampling_params &p, int first_channel)
{
    bin_place bin = {own_place() < p.pooled.places ? own_place() : 0, 0, {0, 0}};
    bin.at[RT_X] = rt_take_digit(&bin.roi, p.pooled.columns);
    bin.at[RT_Y] = rt_take_digit(&bin.roi, p.pooled.rows);
    rt_i64 section = first_channel;
    rt_take_digit(&section, p.pooled.padded_segment);
    bin.section = (int)section;
    return plan_bin(&p, bin);
}

// Calls take(round) at least once, and until no bin of the warp has a sample left.
template <typename Take>
RT_FN void for_rounds(const sampling_params &p, const rt_view &map, int first_channel, Take take)
{
    const bin_plan plan = plan_own_bin(p, first_channel);
    const int columns = plan.samples.count[RT_X];
    const bool has_samples =
        own_place() < p.pooled.places && plan.samples.image >= 0 && columns > 0;
    const int rows = has_samples ? plan.samples.count[RT_Y] : 0;
    bool is_first = true;
    RT_NO_UNROLL
    for (int i = 0, j = rt_lane() % BIN_LANES;; j += BIN_LANES, is_first = false) {
        for (; i < rows && j >= columns; i++)
            j -= columns;
        if (!rt_ballot(i < rows) && !is_first)
            return;
        const placed_sample own = i < rows ? place_sample(&p, &map, &plan, i, j) : placed_sample{};
        const rt_real *weights = own.weights;
        const bool is_weighty =
            weights[0] != 0 || weights[1] != 0 || weights[2] != 0 || weights[3] != 0;
        take(sample_round{own, rt_ballot(is_weighty), is_first, plan.samples.image});
    }
}

// The lane's values of one of the warp's bins, RT_WARP apart.
RT_FN rt_real *values_of_bin(rt_tile &tile, int bin)
{
    return &tile.values[rt_warp() * WARP_PLACES + bin][rt_lane()];
}

#endif
