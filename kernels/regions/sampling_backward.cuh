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

// What a warp has yet to add to four pixels. The samples of a small RoI often share them.
struct pending_terms {
    rt_i64 corner;
    int largest; // of their image, for exact sums
    rt_real terms[4][LANE_CHANNELS];
};

// A term of 0 is left out: its pixel may be off the map, or its channel past the end.
template <typename Sum>
RT_FN void flush(const sampling_params &p, const lane_channels &channels, pending_terms &pending)
{
    const rt_view &sums = p.sums;
    const fixed_point format = fixed_point_for(pending.largest, p.term_bits);
    // The pixels' terms move up in turn. An exact addition is too long to be worth unrolling.
    RT_UNROLL_BY((sizeof(Sum) == sizeof(float) ? 4 : 1))
    for (int pixel = 0; pixel < 4; pixel++) {
        const rt_i64 at = pending.corner + offset_from_corner(&sums, pixel);
        RT_UNROLL
        for (int i = 0; i < LANE_CHANNELS; i++) {
            if (pending.terms[0][i] != 0)
                add_to_sum<IN_GLOBAL>((Sum *)sums.data + (at + channels.offsets[i]),
                                      pending.terms[0][i], format);
            RT_UNROLL
            for (int next = 1; next <= 4; next++)
                pending.terms[next - 1][i] = next < 4 ? pending.terms[next % 4][i] : 0;
        }
    }
}

RT_FN void add_terms(pending_terms &pending, const placed_sample &sample, const rt_real *grad)
{
    RT_UNROLL
    for (int i = 0; i < LANE_CHANNELS; i++) {
        const rt_real value = grad[i * RT_WARP];
        RT_UNROLL
        for (int pixel = 0; pixel < 4; pixel++)
            if (sample.weights[pixel] != 0)
                pending.terms[pixel][i] += sample.weights[pixel] * value;
    }
}

RT_FN int of_bin(int value_of_lane, int bin)
{
    return __shfl_sync(RT_ALL_LANES, value_of_lane, bin * BIN_LANES);
}

template <typename Sum> RT_FN void scatter_tiles(const sampling_params &p)
{
    __shared__ rt_tile tile;
    for_block_tiles(tile, p.pooled, [&](int first_channel) {
        load_tile(tile, p.pooled);
        __syncthreads();
        const lane_channels channels = channels_of_lane(p, p.sums, first_channel);
        pending_terms pending = {};
        for_rounds(p, p.sums, first_channel, [&](const sample_round &round) {
            RT_NO_UNROLL
            for (int bin = 0; bin < WARP_PLACES; bin++) {
                const int image = sizeof(Sum) == sizeof(float) ? -1 : of_bin(round.image, bin);
                const int largest = image >= 0 ? p.largest[image] : 0;
                for_bin_samples(round, bin, [&](const placed_sample &sample) {
                    if (sample.corner != pending.corner || largest != pending.largest)
                        flush<Sum>(p, channels, pending);
                    pending.corner = sample.corner;
                    pending.largest = largest;
                    add_terms(pending, sample, values_of_bin(tile, bin));
                });
            }
        });
        flush<Sum>(p, channels, pending);
    });
}

// A call needs one kind of sum, and each takes long to compile. So they are modules of their own.
#ifndef RT_EXACT_SUMS
#include "kernels/parts/unpack.cuh"

RT_KERNEL(scatter, SAMPLING_THREADS, RT_BLOCKS(3, 2), const sampling_params p)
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
    if (!rt_ballot(image != of_bin(image, 0)))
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
