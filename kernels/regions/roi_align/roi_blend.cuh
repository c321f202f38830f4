// The two steps of a separable resampling, which average pooling takes in both directions:
// blend rows of a tensor into shared memory, then blend columns of that.
//
// A thread blends a group of channels at a time, which pay once for their index arithmetic and
// weights, and keep many loads in flight.
#ifndef ROI_BLEND_CUH
#define ROI_BLEND_CUH

#include "kernels/regions/roi_align/roi_piece.cuh"

constexpr int GROUP = ROI_BLEND_GROUP(RT_TYPE);
constexpr int QUADS = GROUP / 4;

// Four channels of one cell: what shared memory moves in one instruction.
struct alignas(16) quad {
    rt_real channel[4];
};

struct alignas(sizeof(rt_scalar) == 2 ? 8 : 16) stored_quad {
    rt_scalar channel[4];
};

// Weights for adjacent rows or columns. Those of weight 0 are not read, so a NaN there stays out.
struct tap_weights {
    const rt_real *first;
    int stride, count;
};

RT_FN void add_scaled(quad (&sums)[QUADS], rt_real weight, const quad (&values)[QUADS])
{
    RT_UNROLL
    for (int c = 0; c < GROUP; c++)
        sums[c / 4].channel[c % 4] += weight * values[c / 4].channel[c % 4];
}

RT_FN void add_scaled(quad (&sums)[QUADS], rt_real weight, const stored_quad (&values)[QUADS])
{
    RT_UNROLL
    for (int c = 0; c < GROUP; c++)
        sums[c / 4].channel[c % 4] += weight * rt_widen(values[c / 4].channel[c % 4]);
}

// For each tap, adds its weight times load(source, q) to each quad q. The taps' sources lie
// `stride` apart.
struct plain_loop {
    template <typename Source, typename Stride, typename Load>
    RT_FN void add_taps(tap_weights taps, const Source *source, Stride stride, quad (&sums)[QUADS],
                        Load load)
    {
        const rt_real *next = taps.first;
        RT_NO_UNROLL
        for (int left = taps.count; left > 0; left--, next += taps.stride, source += stride) {
            const rt_real weight = *next;
            if (weight == 0)
                continue;
            decltype(load(source, 0)) values[QUADS];
            RT_UNROLL
            for (int q = 0; q < QUADS; q++)
                values[q] = load(source, q);
            add_scaled(sums, weight, values);
        }
    }
};

// The same, for a kernel that is short of registers. There a compiler would wait for a few loads
// before it issues the rest, at up to 1.7 times the time. It cannot if each turn of the loop adds
// what the turn before loaded.
struct staggered_loop {
    template <typename Load>
    RT_FN void add_taps(tap_weights taps, const rt_scalar *source, rt_i64 stride,
                        quad (&sums)[QUADS], Load load)
    {
        stored_quad values[QUADS] = {};
        const rt_real *next = taps.first;
        bool has_values = false;
        RT_NO_UNROLL
        for (int left = taps.count;;
             left--, next += taps.stride, source += stride, has_values = true) {
            // The weight is read again: held in a register, it would spill a loaded value.
            add_scaled(sums, has_values ? next[-taps.stride] : 0, values);
            RT_NO_UNROLL
            for (; left > 0 && *next == 0; left--, next += taps.stride)
                source += stride;
            if (left == 0)
                return;
            RT_UNROLL
            for (int q = 0; q < QUADS; q++)
                values[q] = load(source, q);
        }
    }
};

// With a stride of 32 bits, an address costs one instruction.
RT_FN bool is_quick_group(const roi_planes &planes, int channels)
{
    return channels >= GROUP && planes.has_narrow_channel_stride;
}

// Blends rows from `source` down, for one column and a group of the `channels` channels left. The
// group's quads go to `cell`, `quad_stride` apart. If the tensor is packed, they are read
// `quad_spacing` quads apart.
template <bool PACKED, typename Loop>
RT_FN void blend_rows(const roi_planes &planes, const rt_scalar *source, int channels,
                      int quad_spacing, tap_weights taps, quad *cell, int quad_stride)
{
    const rt_i64 row_stride = planes.view.stride[2];
    quad sums[QUADS] = {};
    if (PACKED) {
        Loop::add_taps(taps, source, row_stride, sums, [&](const rt_scalar *row, int q) {
            return ((const stored_quad *)row)[q * quad_spacing];
        });
    } else if (is_quick_group(planes, channels)) {
        const int stride = (int)planes.view.stride[1];
        Loop::add_taps(taps, source, row_stride, sums, [&](const rt_scalar *row, int q) {
            return stored_quad{{*rt_step(row, stride, 4 * q), *rt_step(row, stride, 4 * q + 1),
                                *rt_step(row, stride, 4 * q + 2),
                                *rt_step(row, stride, 4 * q + 3)}};
        });
    } else {
        const rt_i64 stride = planes.view.stride[1];
        plain_loop::add_taps(taps, source, row_stride, sums, [&](const rt_scalar *row, int q) {
            stored_quad values = {};
            RT_UNROLL
            for (int c = 0; c < 4; c++)
                if (4 * q + c < channels)
                    values.channel[c] = row[(4 * q + c) * stride];
            return values;
        });
    }
    RT_UNROLL
    for (int q = 0; q < QUADS; q++)
        cell[q * quad_stride] = sums[q];
}

// Adds a blend of the cells from `cell` on to `sums`.
RT_FN void blend_columns(const quad *cell, int quad_stride, tap_weights taps, quad (&sums)[QUADS])
{
    plain_loop::add_taps(taps, cell, 1, sums,
                         [&](const quad *at, int q) { return at[q * quad_stride]; });
}

RT_FN void store_packed(rt_scalar *target, quad values)
{
    *(stored_quad *)target = {{rt_narrow(values.channel[0]), rt_narrow(values.channel[1]),
                               rt_narrow(values.channel[2]), rt_narrow(values.channel[3])}};
}

// Stores a group of the `channels` channels left.
RT_FN void store_strided(const roi_planes &planes, rt_scalar *target, int channels,
                         const quad (&values)[QUADS])
{
    const rt_i64 stride = planes.view.stride[1];
    if (is_quick_group(planes, channels)) {
        RT_UNROLL
        for (int c = 0; c < GROUP; c++)
            *rt_step(target, (int)stride, c) = rt_narrow(values[c / 4].channel[c % 4]);
        return;
    }
    RT_UNROLL
    for (int c = 0; c < GROUP; c++, target += stride) {
        if (c >= channels)
            break;
        *target = rt_narrow(values[c / 4].channel[c % 4]);
    }
}

#endif
