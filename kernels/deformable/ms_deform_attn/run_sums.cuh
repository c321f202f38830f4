// Sums the lists of cell_lists.h onto a run of adjacent pixels.
#ifndef RUN_SUMS_CUH
#define RUN_SUMS_CUH

#include "kernels/base/vector.cuh"
#include "kernels/deformable/ms_deform_attn/attention_params.h"
#include "kernels/parts/point.h"

// Of the two cells that have a pixel on their left: the one that it is upper in, and the one above.
struct alignas(16) pixel_lists {
    rt_range own, above;
};

// What an entry gives to that pixel, and to the next.
struct alignas(16) pair_term {
    int source;
    rt_real left, right;
};

// The entry at `place` in the two lists, taken as one. Past their end it weighs nothing.
RT_FN rt_point entry_at(const rt_cell_lists &lists, const pixel_lists &around, int place)
{
    const int later = place - around.own.count;
    const int slot = later < 0 ? around.own.first + place : around.above.first + later;
    return later < around.above.count ? ((const rt_point *)lists.entries)[slot] : rt_point{};
}

RT_FN pair_term term_of(rt_point entry, bool is_own, int source)
{
    const rt_real weight = entry.scale * (is_own ? 1 - entry.down : entry.down);
    // After the last pixel of a row comes another row's, which even a NaN must not reach.
    return {source, weight * (1 - entry.right), entry.right != 0 ? weight * entry.right : 0};
}

// Adds every `spacing`th of `count` terms. Those up to a multiple of AT_ONCE must be readable.
template <int AT_ONCE, typename Load>
RT_FN void add_terms(const pair_term *terms, int count, int spacing, Load load, rt_reals &left,
                     rt_reals &right)
{
    RT_NO_UNROLL
    for (; count > 0; count -= AT_ONCE * spacing, terms += AT_ONCE * spacing) {
        pair_term taken[AT_ONCE];
        rt_vector loaded[AT_ONCE];
        RT_UNROLL
        for (int i = 0; i < AT_ONCE; i++) {
            taken[i] = terms[i * spacing];
            loaded[i] = load(taken[i].source);
        }
        RT_UNROLL
        for (int i = 0; i < AT_ONCE; i++) {
            const rt_reals values = rt_widen_vector(loaded[i]);
            if (taken[i].left != 0)
                rt_add_scaled(left, taken[i].left, values);
            if (taken[i].right != 0)
                rt_add_scaled(right, taken[i].right, values);
        }
    }
}

// A group of `lanes` sums what the points give to a run of pixels. It walks along the run, so that
// a point's gradient is read once for two pixels. Its teams of `width` lanes share out the points.
//
// lists_of(i) is for the run's pixel i, from -1 on. source_of(number) gives an int, which load(int)
// turns into this lane's vector of the point's gradient; 0 must be valid. The first team then
// calls store(i, sums).
template <int AT_ONCE, typename Lists, typename Source, typename Load, typename Store>
RT_FN void sum_for_run(const rt_cell_lists &lists, int lanes, int width, Lists lists_of,
                       Source source_of, Load load, Store store)
{
    static_assert(ATTENTION_RUN < ATTENTION_RUN_LANES && AT_ONCE <= ATTENTION_LEAST_TEAM,
                  "the tables suffice");
    __shared__ pixel_lists run_lists[RT_LIST_THREADS];
    __shared__ pair_term terms[RT_LIST_THREADS];
    const int own = threadIdx.x & (lanes - 1), group = threadIdx.x - own;
    const int shift = rt_lowest_bit(width), team = own >> shift;
    __syncwarp();
    if (own <= ATTENTION_RUN)
        run_lists[threadIdx.x] = lists_of(own - 1);
    __syncwarp();

    rt_point entry = entry_at(lists, run_lists[group], own);
    rt_reals right = {};
    RT_NO_UNROLL
    for (int pixel = -1; pixel < ATTENTION_RUN; pixel++) {
        const pixel_lists around = run_lists[group + pixel + 1];
        const int count = around.own.count + around.above.count;
        rt_reals left = right;
        right = {};
        bool has_more = true;
        RT_NO_UNROLL
        for (int first = 0; has_more; first += lanes) {
            const int source = first + own < count ? source_of(entry.index) : 0;
            __syncwarp();
            terms[threadIdx.x] = term_of(entry, first + own < around.own.count, source);
            __syncwarp();
            // The next entry is on its way while these are added.
            has_more = rt_ballot(first + lanes < count) != 0;
            if (has_more)
                entry = entry_at(lists, around, first + lanes + own);
            else if (pixel + 1 < ATTENTION_RUN)
                entry = entry_at(lists, run_lists[group + pixel + 2], own);
            add_terms<AT_ONCE>(terms + group + team, rt_min(count - first, lanes), lanes >> shift,
                               load, left, right);
        }
        if (pixel < 0)
            continue;
        RT_NO_UNROLL
        for (int distance = width; distance < lanes; distance *= 2) {
            RT_UNROLL
            for (int i = 0; i < RT_VECTOR; i++)
                left.at[i] += __shfl_xor_sync(RT_ALL_LANES, left.at[i], distance);
        }
        if (team == 0)
            store(pixel, left);
    }
}

#endif
