// How both directions go through the points.
//
// A block takes one head of some neighbouring queries, whose points then meet in the L1 cache. A
// team of lanes takes a query, with a vector of channels to a lane. In a round each lane locates
// one point; the team then takes those points in turn.
#ifndef ATTENTION_TEAMS_CUH
#define ATTENTION_TEAMS_CUH

#include "kernels/base/vector.cuh"
#include "kernels/deformable/ms_deform_attn/attention_points.h"

RT_FN const attention_level *stage_levels(const attention_params &p)
{
    __shared__ attention_level within[ATTENTION_MAX_LEVELS], levels[ATTENTION_MAX_LEVELS];
    const int own = threadIdx.x;
    if (own < p.level_count)
        within[own] = level_if_within(&p, own);
    __syncthreads();
    if (own < p.level_count)
        levels[own] = sound_level(within, own);
    __syncthreads();
    return levels;
}

// The pixel at a place in an order that goes down strips of a map, so that a run makes a patch.
RT_FN int in_strips(rt_u32 place, int height, int map_width)
{
    constexpr rt_u32 STRIP = 8;
    const rt_u32 left = place / (STRIP * height) * STRIP, rest = place - left * height;
    const rt_u32 width = rt_min(map_width - left, STRIP),
                 row = width == STRIP ? rest / STRIP : rest / width;
    return row * map_width + left + (rest - row * width);
}

// With as many queries as rows, they are taken for the levels' pixels. If the guess is wrong, it is
// only another order.
RT_FN int query_at(const attention_params &p, const attention_level *levels, int place)
{
    RT_NO_UNROLL
    for (int i = 0; p.queries == p.rows && i < p.level_count; i++) {
        const attention_level level = levels[i];
        const rt_u32 within = place - level.start;
        if (within < (rt_u32)(level.height * level.width))
            return level.start + in_strips(within, level.height, level.width);
    }
    return place;
}

struct team {
    query_head who;
    bool is_there; // else it repeats the last query, and stores nothing
    int lane;
};

RT_FN team team_of_thread(const attention_params &p, const attention_level *levels)
{
    int image = blockIdx.x;
    const int head = rt_take_small_digit(&image, p.heads), shift = rt_lowest_bit(p.team_width);
    const int place = rt_take_small_digit(&image, p.query_tiles) * (ATTENTION_THREADS >> shift) +
                      (threadIdx.x >> shift);
    return {{image, query_at(p, levels, rt_min(place, p.queries - 1)), head},
            place < p.queries,
            (int)threadIdx.x & (p.team_width - 1)};
}

// Keeps the compiler from making an address anew in each turn of a loop.
template <typename T> RT_FN T *kept(T *in_global_memory)
{
#ifdef __CUDACC_RTC__
    size_t address = __cvta_generic_to_global(in_global_memory);
    asm volatile("" : "+l"(address));
    return (T *)__cvta_global_to_generic(address);
#else
    return in_global_memory;
#endif
}

// A lane's channels in the rows of one head: `count` of them, which may be 0 or less.
template <bool VECTORIZED> struct lane_rows {
    rt_scalar *first;
    rt_i64 row_stride, channel_stride;
    int count;
};

template <bool VECTORIZED>
RT_FN lane_rows<VECTORIZED> rows_of(const attention_params &p, const rt_view &view, query_head who,
                                    int vector)
{
    const int channel = vector * RT_VECTOR, count = p.channels - channel;
    who.query = 0;
    return {(rt_scalar *)view.data +
                (count > 0 ? head_offset(&view, who) + channel * view.stride[3] : 0),
            view.stride[1], view.stride[3], count};
}

// One widening multiply-add.
RT_FN rt_vector *vector_of_row(const lane_rows<true> &rows, int row)
{
    return (rt_vector *)((char *)rows.first +
                         (rt_i64)row * (int)(rows.row_stride * sizeof(rt_scalar)));
}

// The lane must have channels.
RT_FN rt_vector load_row(const lane_rows<true> &rows, int row)
{
    return *vector_of_row(rows, row);
}

RT_FN rt_vector load_row(const lane_rows<false> &rows, int row)
{
    rt_reals reals;
    RT_UNROLL
    for (int i = 0; i < RT_VECTOR; i++)
        reals.at[i] = i < rows.count
                          ? rt_widen(rows.first[row * rows.row_stride + i * rows.channel_stride])
                          : 0;
    return rt_narrow_vector(reals);
}

RT_FN void store_row(const lane_rows<true> &rows, int row, const rt_reals &reals)
{
    if (rows.count > 0)
        *vector_of_row(rows, row) = rt_narrow_vector(reals);
}

RT_FN void store_row(const lane_rows<false> &rows, int row, const rt_reals &reals)
{
    RT_UNROLL
    for (int i = 0; i < RT_VECTOR; i++)
        if (i < rows.count)
            rows.first[row * rows.row_stride + i * rows.channel_stride] = rt_narrow(reals.at[i]);
}

// Lanes tell their teams of their points through a table. A slot is left out after every eight, so
// that different teams read different banks.
constexpr int TABLE_SLOTS = ATTENTION_THREADS / 8 * 9;

RT_FN int slot_of(rt_u32 thread)
{
    return thread + thread / 8;
}

struct alignas(16) corner_reals {
    rt_real at[4];
};

// The sum of dots.at[lane % 4] over four lanes. They trade halves, which saves most of the
// shuffles.
RT_FN rt_real sum_of_own_corner(corner_reals dots, int lane)
{
    const bool is_right = lane & 1, is_lower = lane & 2;
    const rt_real upper = (is_right ? dots.at[1] : dots.at[0]) +
                          __shfl_xor_sync(RT_ALL_LANES, is_right ? dots.at[0] : dots.at[1], 1);
    const rt_real lower = (is_right ? dots.at[3] : dots.at[2]) +
                          __shfl_xor_sync(RT_ALL_LANES, is_right ? dots.at[2] : dots.at[3], 1);
    return (is_lower ? lower : upper) + __shfl_xor_sync(RT_ALL_LANES, is_lower ? upper : lower, 2);
}

struct own_point {
    int level, within;
    attention_point located;
};

// Past the last point it is off the map.
RT_FN own_point locate_own_point(const attention_params &p, const team &us,
                                 const attention_level *levels, int first)
{
    own_point own = {rt_min(first + us.lane, p.query_points - 1), 0, {}};
    own.within = rt_take_small_digit(&own.level, p.level_points);
    own.located =
        locate_point(&p, load_point(&p, points_of_head(&p, us.who), own.level, own.within),
                     level_of_point(&p, levels, own.level, own.within));
    if (first + us.lane >= p.query_points)
        own.located.rows[0] = -1;
    return own;
}

#endif
