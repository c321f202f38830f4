// Deformable convolution with one or two channels to an offset group, which a packed copy would pad
// to a whole vector each. A block samples a chunk of the columns into shared memory, a pixel to a
// lane and a few slots to a warp, and multiplies it there. A column is [slots, their channels].
#ifndef CONV_THIN_CUH
#define CONV_THIN_CUH

#include "kernels/deformable/deform_conv/conv_corners.cuh"

#ifdef CONV_THIN_IS_WIDE
constexpr int OUTPUTS = CONV_THIN_WIDE_OUTPUTS;
#else
constexpr int OUTPUTS = CONV_THIN_OUTPUTS;
#endif
constexpr int WARPS = CONV_THREADS / RT_WARP;
constexpr int WARP_ROWS = CONV_THIN_ROWS / WARPS, WARP_OUTPUTS = OUTPUTS / WARPS;
static_assert(CONV_THIN_ROWS == RT_WARP, "a lane stands for a pixel or for a row of the chunk");

struct alignas(16) four_outputs {
    float at[4];
};

// Both are padded against bank conflicts.
using column_chunk = float[CONV_THIN_ROWS][RT_WARP + 1];
using output_tile = four_outputs[RT_WARP][OUTPUTS / 4 + 1];

struct warp_outputs {
    four_outputs fours[WARP_OUTPUTS / 4];
};

RT_FN int slot_count(const conv_params &p)
{
    return p.offset_groups * p.taps.value;
}

// Its image is past the last if the tile ends before this lane.
RT_FN conv_pixel pixel_of_lane(const conv_params &p, int tile)
{
    int image = tile * RT_WARP + rt_lane();
    const int column = rt_take_small_digit(&image, p.output.columns),
              row = rt_take_small_digit(&image, p.output.rows);
    return {image, row, column};
}

RT_FN bool is_there(const conv_params &p, conv_pixel pixel)
{
    return pixel.image < p.output.tensor.shape[0];
}

RT_FN int first_channel_of(const conv_params &p, int slot)
{
    rt_take_small_digit(&slot, p.taps);
    return slot * p.input.segment;
}

// Of output 0's weight for a row of the columns, in the weight or its gradient.
RT_FN rt_i64 weight_offset(const conv_params &p, const rt_view &view, int row)
{
    const int shift = p.input.segment - 1;
    int group = row >> shift, tap_row = rt_take_small_digit(&group, p.taps);
    const int tap_column = rt_take_small_digit(&tap_row, p.kernel_width);
    return rt_offset(&view, 0, group * p.input.segment + (row & shift), tap_row, tap_column);
}

// Fills this lane's row of the tile from `at` on, or with zeros.
RT_FN void stage_outputs(const conv_params &p, const rt_view &view, rt_i64 at, int dim,
                         bool has_row, output_tile &tile)
{
    const int first = rt_warp() * WARP_OUTPUTS;
    warp_outputs own;
    RT_UNROLL
    for (int i = 0; i < WARP_OUTPUTS; i++)
        own.fours[i / 4].at[i % 4] =
            has_row && first + i < p.output.segment
                ? rt_widen(((const rt_scalar *)view.data)[at + (first + i) * view.stride[dim]])
                : 0;
    *(warp_outputs *)&tile[rt_lane()][first / 4] = own;
}

RT_FN void stage_weights(const conv_params &p, int first_row, output_tile &weights)
{
    const rt_view &view = p.weight.tensor.view;
    const int row = first_row + rt_lane();
    stage_outputs(p, view, weight_offset(p, view, row), 0, row < slot_count(p) * p.input.segment,
                  weights);
}

// Adds factor(i) times row i of the tile, for every i, in this warp's outputs.
template <typename Factor>
RT_FN void add_rows(const conv_params &p, const output_tile &tile, warp_outputs &sums,
                    Factor factor)
{
    if (rt_warp() * WARP_OUTPUTS >= p.output.segment)
        return;
    RT_UNROLL_BY(8)
    for (int i = 0; i < RT_WARP; i++) {
        const warp_outputs row = *(const warp_outputs *)&tile[i][rt_warp() * WARP_OUTPUTS / 4];
        const float own = factor(i);
        RT_UNROLL
        for (int j = 0; j < WARP_OUTPUTS; j++)
            sums.fours[j / 4].at[j % 4] += own * row.fours[j / 4].at[j % 4];
    }
}

// A test of the type at each load would make it wait for the one before. These are all in flight at
// once, and are widened later.
template <int COUNT, typename Channel>
RT_FN void load_bits(const rt_view &view, conv_pixel pixel, rt_u32 (&bits)[COUNT], Channel channel)
{
    const rt_i64 at = pixel_offset(&view, pixel, 0);
    if (view.type == RT_F32) {
        RT_UNROLL
        for (int i = 0; i < COUNT; i++)
            bits[i] =
                rt_float_bits(((const float *)view.data + at)[(rt_u32)channel(i) * view.stride[1]]);
    } else {
        RT_UNROLL
        for (int i = 0; i < COUNT; i++)
            bits[i] = ((const rt_u16 *)view.data + at)[(rt_u32)channel(i) * view.stride[1]];
    }
}

RT_FN float widen_bits(const rt_view &view, rt_u32 bits)
{
    const float from_half = rt_from_f16((rt_u16)bits);
    return view.type == RT_F16 ? from_half : rt_bits_float(view.type == RT_F32 ? bits : bits << 16);
}

// What a thread samples of one chunk. Rows past the columns' end repeat the last slot.
template <int CHANNELS> struct own_samples {
    conv_sample samples[WARP_ROWS / CHANNELS];
    corner_values corners[WARP_ROWS];
};

template <int CHANNELS>
RT_FN own_samples<CHANNELS> sample_rows(const conv_params &p, conv_pixel pixel, int first_row)
{
    constexpr int SLOTS = WARP_ROWS / CHANNELS;
    const auto slot = [&](int i) { return rt_min(first_row / CHANNELS + i, slot_count(p) - 1); };
    pixel.image = rt_min(pixel.image, p.output.tensor.shape[0] - 1);
    rt_u32 shifts[2 * SLOTS], scales[SLOTS] = {};
    load_bits(p.offset, pixel, shifts, [&](int i) { return 2 * slot(i / 2) + i % 2; });
    if (p.mask.data)
        load_bits(p.mask, pixel, scales, slot);
    own_samples<CHANNELS> own;
    RT_UNROLL
    for (int i = 0; i < SLOTS; i++)
        own.samples[i] = place_sample(&p, pixel, slot(i), widen_bits(p.offset, shifts[2 * i]),
                                      widen_bits(p.offset, shifts[2 * i + 1]),
                                      p.mask.data ? widen_bits(p.mask, scales[i]) : 1);
    RT_UNROLL
    for (int i = 0; i < WARP_ROWS; i++) {
        const conv_sample &sample = own.samples[i / CHANNELS];
        own.corners[i] =
            read_corners(p, sample,
                         rt_offset(&p.input.tensor.view, pixel.image,
                                   first_channel_of(p, slot(i / CHANNELS)) + i % CHANNELS,
                                   sample.top, sample.left));
    }
    return own;
}

#endif
