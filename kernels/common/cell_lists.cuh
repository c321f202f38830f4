// The kernels behind rt_start_lists and rt_finish_lists, and the sum that the lists are for.
//
// Whoever includes this has defined `list_params`, which has a member `lists`, and
// point_to_list(params, number): the point with its cell as the index, 0 if it is to be left out.
#ifndef RT_CELL_LISTS_CUH
#define RT_CELL_LISTS_CUH

#include "kernels/common/cell_lists.h"
#include "kernels/common/point.h"
#include "kernels/common/vector.cuh"

static_assert(sizeof(rt_point) == RT_POINT_BYTES(RT_TYPE), "as reserved");

RT_KERNEL(clear_lists, RT_LIST_THREADS, 4, const rt_cell_lists p)
{
    if (rt_thread_index() <= p.cells)
        p.lists[rt_thread_index()] = {0, 0};
}

// Returns what the caller must store in lists.ranks. It comes late, so other work may go between.
RT_FN int count_point(const rt_cell_lists &lists, int cell)
{
    return cell ? atomicAdd(&lists.lists[cell].count, 1) : 0;
}

// A block's lists lie together. Where that is does not matter, so the blocks need no order.
RT_KERNEL(place_lists, RT_LIST_THREADS, 4, const rt_cell_lists p)
{
    __shared__ int block_count, block_start;
    const int cell = (int)rt_thread_index(), count = cell < p.cells ? p.lists[cell].count : 0;
    const int end = rt_running_sum<RT_WARP>(count);
    if (threadIdx.x == 0)
        block_count = 0;
    __syncthreads();
    const int warp_start = __shfl_sync(
        RT_ALL_LANES, rt_lane() == RT_WARP - 1 ? atomicAdd(&block_count, end) : 0, RT_WARP - 1);
    __syncthreads();
    if (threadIdx.x == 0)
        block_start = atomicAdd(&p.lists[p.cells].count, block_count);
    __syncthreads();
    if (cell < p.cells)
        p.lists[cell].first = block_start + warp_start + end - count;
}

RT_FN void store_entry(const rt_cell_lists &lists, int slot, int number, rt_point point)
{
    point.index = number;
    ((rt_point *)lists.entries)[slot] = point;
}

RT_KERNEL(list_points, RT_LIST_THREADS, 4, const list_params p)
{
    const int number = (int)rt_thread_index();
    const rt_point point = number < p.lists.points ? point_to_list(p, number) : rt_point{};
    if (!point.index)
        return;
    const int slot = p.lists.lists[point.index].first + p.lists.ranks[number];
    if (p.lists.unsorted)
        p.lists.unsorted[slot] = number;
    else
        store_entry(p.lists, slot, number, point);
}

// By counting. That is quadratic in a list's length, but has a thread for each entry.
RT_KERNEL(sort_lists, RT_LIST_THREADS, 4, const list_params p)
{
    if (rt_thread_index() >= p.lists.lists[p.lists.cells].count)
        return;
    const int number = p.lists.unsorted[rt_thread_index()];
    const rt_point point = point_to_list(p, number);
    const rt_range list = p.lists.lists[point.index];
    const int *numbers = p.lists.unsorted + list.first;
    int before = 0;
    RT_UNROLL_BY(8)
    for (int i = 0; i < list.count; i++)
        before += numbers[i] < number;
    store_entry(p.lists, list.first + before, number, point);
}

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
    rt_reals at[RT_LANE_VECTORS];
};

// A group of `lanes` sums what the points give to one pixel. Its teams of `width` lanes share out
// the points. source_of(number) gives an int, which load(int, v) turns into this lane's vector v of
// the point's gradient. Every team gets the sums.
template <typename Source, typename Load>
RT_FN pixel_sums sum_for_pixel(const rt_cell_lists &lists, const pixel_lists &around, int lanes,
                               int width, Source source_of, Load load)
{
    constexpr int AT_ONCE = 2;
    const int own = rt_lane() & (lanes - 1), shift = rt_lowest_bit(width), teams = lanes >> shift;
    int left = around.at[0].count + around.at[1].count + around.at[2].count + around.at[3].count;
    pixel_sums sums = {};
    for (int first = 0; rt_ballot(left > 0); first += lanes, left -= lanes) {
        const pixel_term term = own < left ? term_at(lists, around.at, first + own) : pixel_term{};
        const int source = source_of(term.number);
        RT_NO_UNROLL
        for (int done = 0; done < lanes && rt_ballot(done < left); done += AT_ONCE * teams) {
            rt_vector loaded[AT_ONCE][RT_LANE_VECTORS];
            rt_real weights[AT_ONCE];
            RT_UNROLL
            for (int i = 0; i < AT_ONCE; i++) {
                const int entry = done + i * teams + (own >> shift), lane = rt_lane() - own + entry;
                const int theirs = __shfl_sync(RT_ALL_LANES, source, lane);
                weights[i] = __shfl_sync(RT_ALL_LANES, term.weight, lane);
                weights[i] = entry < lanes ? weights[i] : 0;
                RT_UNROLL
                for (int v = 0; v < RT_LANE_VECTORS; v++)
                    loaded[i][v] = weights[i] != 0 ? load(theirs, v) : rt_vector{};
            }
            RT_UNROLL
            for (int i = 0; i < AT_ONCE * RT_LANE_VECTORS; i++)
                rt_add_scaled(sums.at[i % RT_LANE_VECTORS], weights[i / RT_LANE_VECTORS],
                              rt_widen_vector(loaded[i / RT_LANE_VECTORS][i % RT_LANE_VECTORS]));
        }
    }
    RT_NO_UNROLL
    for (int distance = width; distance < lanes; distance *= 2) {
        RT_UNROLL
        for (int i = 0; i < RT_LANE_VECTORS * RT_VECTOR; i++) {
            rt_real &sum = sums.at[i / RT_VECTOR].at[i % RT_VECTOR];
            sum += __shfl_xor_sync(RT_ALL_LANES, sum, distance);
        }
    }
    return sums;
}

#endif
