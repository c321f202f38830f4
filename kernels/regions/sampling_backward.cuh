// The frame's backward kernels. A block scatters a tile of the output's gradient onto sums that
// have their channels adjacent, so that a warp's atomic additions fill whole cache lines.
#ifndef SAMPLING_BACKWARD_CUH
#define SAMPLING_BACKWARD_CUH

#include "kernels/parts/exact_sum.cuh"
#include "kernels/parts/tile.cuh"
#include "kernels/regions/warp_samples.cuh"

RT_KERNEL(clear, SAMPLING_THREADS, 4, const sampling_params p)
{
    struct alignas(16) zeros {
        rt_u64 words[2];
    };
    if (rt_thread_index() * (rt_i64)sizeof(zeros) < p.bytes_to_clear)
        ((zeros *)p.largest)[rt_thread_index()] = {};
}

// Takes the lane's weights for the pixel at `at` off those that are `left`, a bit for each.
RT_FN rt_real take_weight(const rt_view &sums, const placed_sample &own, rt_i64 at, rt_u32 &left)
{
    rt_real weight = 0;
    RT_UNROLL
    for (int pixel = 0; pixel < 4; pixel++) {
        if (at - own.corner == offset_from_corner(&sums, pixel) && (left >> pixel & 1)) {
            weight += own.weights[pixel];
            left &= ~(1u << pixel);
        }
    }
    return weight;
}

template <typename Sum>
RT_FN void add_terms(Sum *pixel, const lane_channels &channels,
                     const rt_real (&terms)[LANE_CHANNELS], fixed_point format)
{
    // Offsets that are constants cost no instructions.
    if (sizeof(Sum) == sizeof(float) && channels.are_adjacent) {
        RT_UNROLL
        for (int i = 0; i < LANE_CHANNELS; i++)
            add_to_sum<IN_GLOBAL>(pixel + channels.offsets[0] + i * RT_WARP, terms[i], format);
        return;
    }
    // A term of 0 is left out: its channel may be past the end.
    RT_UNROLL
    for (int i = 0; i < LANE_CHANNELS; i++)
        if (terms[i] != 0)
            add_to_sum<IN_GLOBAL>(pixel + channels.offsets[i], terms[i], format);
}

// Atomic additions are what takes the time, so a pixel gets one for all of a round's samples.
template <typename Sum>
RT_FN void scatter_round(const sampling_params &p, const lane_channels &channels, rt_tile &tile,
                         const sample_round &round)
{
    const int largest =
        sizeof(Sum) != sizeof(float) && round.image >= 0 ? p.largest[round.image] : 0;
    rt_u32 left = 0;
    RT_UNROLL
    for (int pixel = 0; pixel < 4; pixel++)
        left |= (round.own.weights[pixel] != 0) << pixel;
    RT_NO_UNROLL
    for (rt_u32 lanes = round.weighty; lanes; lanes = rt_ballot(left)) {
        const int leader = rt_lowest_bit(lanes);
        constexpr rt_u32 UPPER = 3, LEFTMOST = 5;
        const rt_i64 next = round.own.corner + (left & UPPER ? 0 : p.sums.stride[2]) +
                            (left & -left & LEFTMOST ? 0 : p.sums.stride[3]);
        const rt_i64 at = __shfl_sync(RT_ALL_LANES, next, leader);
        const rt_real weight = rt_team_sum(take_weight(p.sums, round.own, at, left), BIN_LANES);
        rt_real terms[LANE_CHANNELS] = {};
        RT_NO_UNROLL
        for (rt_u32 bins = rt_ballot(weight != 0 && rt_lane() % BIN_LANES == 0); bins;
             bins &= bins - 1) {
            const rt_u32 lane = rt_lowest_bit(bins);
            const rt_real theirs = __shfl_sync(RT_ALL_LANES, weight, lane);
            RT_UNROLL
            for (int i = 0; i < LANE_CHANNELS; i++)
                terms[i] += theirs * values_of_bin(tile, lane / BIN_LANES)[i * RT_WARP];
        }
        const fixed_point format = fixed_point_for(
            sizeof(Sum) == sizeof(float) ? 0 : __shfl_sync(RT_ALL_LANES, largest, leader),
            p.term_bits);
        add_terms((Sum *)p.sums.data + at, channels, terms, format);
    }
}

template <typename Sum> RT_FN void scatter_tiles(const sampling_params &p)
{
    __shared__ rt_tile tile;
    for_block_tiles(tile, p.pooled, [&](int first_channel) {
        load_tile(tile, p.pooled);
        __syncthreads();
        const lane_channels channels = channels_of_lane(p, p.sums, first_channel);
        for_rounds(p, p.sums, first_channel, [&](const sample_round &round) {
            scatter_round<Sum>(p, channels, tile, round);
        });
    });
}

// A call needs one kind of sum, and each takes long to compile. So they are modules of their own.
#ifndef RT_EXACT_SUMS
#include "kernels/parts/unpack.cuh"

RT_KERNEL(scatter, SAMPLING_THREADS, RT_BLOCKS(4, 2), const sampling_params p)
{
    scatter_tiles<float>(p);
}
#else
// Each image's sums have a unit of their own, so that none is lost beside another's outlier.
RT_KERNEL(find_largest, SAMPLING_THREADS, 4, const sampling_params p)
{
    __shared__ rt_tile tile;
    int largest = 0; // of this lane's bin
    for_block_tiles(tile, p.pooled, [&](int) {
        load_tile(tile, p.pooled);
        __syncthreads();
        RT_UNROLL_BY(8)
        for (int channel = threadIdx.x % BIN_LANES; channel < TILE_CHANNELS; channel += BIN_LANES)
            largest =
                rt_max(largest, exponent_field(tile.values[threadIdx.x / BIN_LANES][channel]));
    });
    const int image = plan_own_bin(p, 0).samples.image;
    const int of_warp = largest_in_warp(largest);
    if (!rt_ballot(image != __shfl_sync(RT_ALL_LANES, image, 0)))
        largest = rt_lane() == 0 ? of_warp : 0;
    if (image >= 0 && largest > ((const volatile int *)p.largest)[image])
        atomicMax(p.largest + image, largest);
}

RT_KERNEL(scatter_exactly, SAMPLING_THREADS, RT_BLOCKS(3, 2), const sampling_params p)
{
    scatter_tiles<exact_sum>(p);
}

RT_KERNEL(unpack_exactly, SAMPLING_THREADS, 4, const sampling_params p)
{
    __shared__ int largest[RT_TILE_PLACES];
    rt_i64 image = first_place_of_tile() + threadIdx.x;
    if (threadIdx.x < RT_TILE_PLACES && image < p.grad_input.places) {
        rt_take_digit(&image, p.grad_input.columns);
        rt_take_digit(&image, p.grad_input.rows);
        largest[threadIdx.x] = p.largest[image];
    }
    unpack_tiles(p.grad_input, [&](rt_i64 at, int place) {
        return value_of_sum(((const exact_sum *)p.sums.data)[at],
                            fixed_point_for(largest[place], p.term_bits));
    });
}
#endif

#endif
