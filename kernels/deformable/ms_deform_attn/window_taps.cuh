// Aggregation, forward. A group has too few channels for a team to gain by sharing out its points,
// so a thread takes a vector or two of a window's channels, and goes through the taps by itself.
//
// A block takes a patch of windows, whose taps then meet in the L1 cache. Adjacent lanes take a
// line of that cache, through several groups if need be, and so read different banks of it.
#ifndef WINDOW_TAPS_CUH
#define WINDOW_TAPS_CUH

#include "kernels/deformable/ms_deform_attn/attention_teams.cuh"

// The offsets and weights have the values' type, and a window's lie together.
struct stored_tap {
    rt_scalar x, y, weight;
};

struct stored_taps {
    const rt_scalar *offsets, *weights;
};

RT_FN stored_tap load_tap(stored_taps taps, int tap)
{
    const rt_scalar *offset = rt_step(taps.offsets, tap, 2);
    return {offset[0], offset[1], *rt_step(taps.weights, tap, 1)};
}

// Which of a lane's vectors it takes as its `nth`. Eight lanes read the L1 cache together, and with
// two vectors each they need different halves of its banks.
template <int VECTORS> RT_FN int staggered(int nth)
{
    return (nth + threadIdx.x / 4) % VECTORS;
}

template <int VECTORS>
RT_FN void add_corners(const lane_rows<true> (&values)[VECTORS], const int *rows,
                       const corner_reals &weights, rt_reals *sums)
{
    rt_vector pixels[VECTORS][4];
    RT_UNROLL
    for (int i = 0; i < 4 * VECTORS; i++)
        pixels[i % VECTORS][i / VECTORS] = load_row(values[i % VECTORS], rows[i / VECTORS]);
    RT_UNROLL
    for (int i = 0; i < 4 * VECTORS; i++)
        rt_add_scaled(sums[i % VECTORS], weights.at[i / VECTORS],
                      rt_widen_vector(pixels[i % VECTORS][i / VECTORS]));
}

// The rows of a pixel and the next along an axis, and their shares. One that is off the map has the
// other's place, and no share.
struct tap_sides {
    int at[2];
    rt_real shares[2];
};

RT_FN tap_sides sides_of(rt_real place, int size)
{
    const int low = (int)rt_floor(place);
    const rt_real fraction = place - (rt_real)low;
    return {{rt_max(low, 0), rt_min(low + 1, size - 1)},
            {low >= 0 ? 1 - fraction : 0, low + 1 < size ? fraction : 0}};
}

template <int VECTORS>
RT_FN void add_tap(const lane_rows<true> (&values)[VECTORS], attention_level map, point_inputs tap,
                   rt_reals *sums)
{
    if (!reaches_level(tap.x, tap.y, map))
        return;
    const tap_sides down = sides_of(tap.y, map.height), across = sides_of(tap.x, map.width);
    int rows[4];
    corner_reals weights;
    RT_UNROLL
    for (int corner = 0; corner < 4; corner++) {
        rows[corner] = down.at[corner / 2] * map.width + across.at[corner % 2];
        weights.at[corner] = tap.weight * down.shares[corner / 2] * across.shares[corner % 2];
    }
    add_corners(values, rows, weights, sums);
}

template <int VECTORS>
RT_FN void add_window(const attention_params &p, query_head who,
                      const lane_rows<true> (&values)[VECTORS], rt_reals *sums)
{
    const attention_grid &grid = p.grid;
    const head_points head = points_of_head(&p, who);
    const stored_taps taps = {(const rt_scalar *)p.locations.view.data + head.location,
                              (const rt_scalar *)p.weights.view.data + head.weight};
    const rt_real x = centre_of_window(&grid, RT_X, who.query),
                  y = centre_of_window(&grid, RT_Y, who.query);
    const int top = -half_window(&grid, RT_Y),
              bottom = top + (grid.kernel_size[RT_Y] - 1) * grid.dilation[RT_Y];
    int right = -half_window(&grid, RT_X), down = top;
    const auto step = [&] {
        right += down == bottom ? grid.dilation[RT_X] : 0;
        down = down == bottom ? top : down + grid.dilation[RT_Y];
    };
    stored_tap next = load_tap(taps, 0);
    RT_NO_UNROLL
    for (int tap = 0; tap < p.query_points; tap++) {
        const point_inputs inputs = {moved_tap(&grid, x, right, rt_widen(next.x)),
                                     moved_tap(&grid, y, down, rt_widen(next.y)),
                                     rt_widen(next.weight)};
        next = load_tap(taps, rt_min(tap + 1, p.query_points - 1));
        add_tap(values, {0, grid.size[RT_Y], grid.size[RT_X]}, inputs, sums);
        step();
        if (tap + 1 == grid.skipped_tap)
            step();
    }
}

template <int VECTORS> RT_FN void aggregate(const attention_params &p)
{
    constexpr int LANES = WINDOW_VECTORS / VECTORS;
    query_head who = {(int)blockIdx.x, 0, 0};
    who.head = rt_take_small_digit(&who.image, p.lane_groups) * LANES + threadIdx.x % LANES;
    const int part = rt_take_small_digit(&who.head, p.head_parts);
    const int place = rt_take_small_digit(&who.image, p.query_tiles) * (WINDOW_THREADS / LANES) +
                      threadIdx.x / LANES;
    if (who.head >= p.heads.value || place >= p.queries)
        return;
    who.query = in_strips(place, p.grid.output_height, p.grid.output_width.value);

    const auto own_rows = [&](const rt_view &view, int nth) -> lane_rows<true> {
        const int vector = part + staggered<VECTORS>(nth) * p.head_parts.value;
        return {(rt_scalar *)view.data + head_offset(&view, {who.image, 0, who.head}) +
                    vector * RT_VECTOR,
                view.stride[1], 1, RT_VECTOR};
    };
    lane_rows<true> values[VECTORS];
    rt_reals sums[VECTORS] = {};
    RT_UNROLL
    for (int i = 0; i < VECTORS; i++) {
        values[i] = own_rows(p.value, i);
        values[i].first = kept(values[i].first);
    }
    add_window(p, who, values, sums);
    RT_UNROLL
    for (int i = 0; i < VECTORS; i++)
        store_row(own_rows(p.output, i), who.query, sums[i]);
}

RT_KERNEL(aggregate, WINDOW_THREADS, 4, const attention_params p)
{
    aggregate<1>(p);
}

RT_KERNEL(aggregate_by_pairs, WINDOW_THREADS, RT_TYPE == RT_F32 ? 4 : 3, const attention_params p)
{
    aggregate<2>(p);
}

#endif
