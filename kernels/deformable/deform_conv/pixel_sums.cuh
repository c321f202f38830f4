// Sums the lists of cell_lists.h onto one pixel, with a warp.
#ifndef PIXEL_SUMS_CUH
#define PIXEL_SUMS_CUH

#include "kernels/base/vector.cuh"
#include "kernels/deformable/deform_conv/deform_conv_params.h"
#include "kernels/parts/point.h"

// What one entry gives to a pixel.
struct pixel_term {
    int number;
    rt_real weight;
};

// Those of the cells that have a pixel as their upper left, upper right, lower left and lower
// right.
struct pixel_lists {
    rt_range at[4];
};

// The entry at `place` in the four lists, taken as one.
RT_FN pixel_term term_at(const rt_cell_lists &lists, const rt_range (&around)[4], int place)
{
    int corner = 0, first = around[0].first;
    RT_UNROLL
    for (int next = 1; next < 4; next++) {
        if (corner == next - 1 && place >= around[next - 1].count) {
            place -= around[next - 1].count;
            first = around[next].first;
            corner = next;
        }
    }
    const rt_point entry = ((const rt_point *)lists.entries)[first + place];
    return {entry.index, rt_corner_weight(entry, corner)};
}

struct pixel_sums {
    rt_reals at[CONV_LANE_VECTORS];
};

// A warp sums what the points give to one pixel. Its teams of `width` lanes share out
// the points. source_of(number) gives an int, which load(int, v) turns into this lane's vector v of
// the point's gradient. Every team gets the sums.
template <typename Source, typename Load>
RT_FN pixel_sums sum_for_pixel(const rt_cell_lists &lists, const pixel_lists &around, int width,
                               Source source_of, Load load)
{
    constexpr int AT_ONCE = 2;
    const int own = rt_lane(), shift = rt_lowest_bit(width), teams = RT_WARP >> shift;
    int left = around.at[0].count + around.at[1].count + around.at[2].count + around.at[3].count;
    pixel_sums sums = {};
    for (int first = 0; rt_ballot(left > 0); first += RT_WARP, left -= RT_WARP) {
        const pixel_term term = own < left ? term_at(lists, around.at, first + own) : pixel_term{};
        const int source = source_of(term.number);
        RT_NO_UNROLL
        for (int done = 0; done < RT_WARP && rt_ballot(done < left); done += AT_ONCE * teams) {
            rt_vector loaded[AT_ONCE][CONV_LANE_VECTORS];
            rt_real weights[AT_ONCE];
            RT_UNROLL
            for (int i = 0; i < AT_ONCE; i++) {
                const int entry = done + i * teams + (own >> shift);
                const int theirs = __shfl_sync(RT_ALL_LANES, source, entry);
                weights[i] = __shfl_sync(RT_ALL_LANES, term.weight, entry);
                weights[i] = entry < RT_WARP ? weights[i] : 0;
                RT_UNROLL
                for (int v = 0; v < CONV_LANE_VECTORS; v++)
                    loaded[i][v] = weights[i] != 0 ? load(theirs, v) : rt_vector{};
            }
            RT_UNROLL
            for (int i = 0; i < AT_ONCE * CONV_LANE_VECTORS; i++)
                rt_add_scaled(
                    sums.at[i % CONV_LANE_VECTORS], weights[i / CONV_LANE_VECTORS],
                    rt_widen_vector(loaded[i / CONV_LANE_VECTORS][i % CONV_LANE_VECTORS]));
        }
    }
    RT_NO_UNROLL
    for (int distance = width; distance < RT_WARP; distance *= 2) {
        RT_UNROLL
        for (int i = 0; i < CONV_LANE_VECTORS * RT_VECTOR; i++) {
            rt_real &sum = sums.at[i / RT_VECTOR].at[i % RT_VECTOR];
            sum += __shfl_xor_sync(RT_ALL_LANES, sum, distance);
        }
    }
    return sums;
}

#endif
