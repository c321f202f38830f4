// The kernels behind cell_lists_call.h.
//
// Whoever includes this has defined `list_params`, which has a member `lists`, and
// point_to_list(params, number): the point with its cell as the index, 0 if it is to be left out.
#ifndef RT_CELL_LISTS_CUH
#define RT_CELL_LISTS_CUH

#include "kernels/base/device.cuh"
#include "kernels/parts/cell_lists.h"
#include "kernels/parts/point.h"

static_assert(sizeof(rt_point) == RT_POINT_BYTES(RT_TYPE), "as reserved");

RT_KERNEL(clear_lists, RT_LIST_THREADS, 4, const rt_cell_lists p)
{
    if (rt_thread_index() <= p.cells)
        p.lists[rt_thread_index()] = {0, 0};
}

RT_FN void count_point(const rt_cell_lists &lists, int cell)
{
    if (cell)
        atomicAdd(&lists.lists[cell].count, 1);
}

// A block's lists lie together. Where that is does not matter, so the blocks need no order. A list
// starts out at its end, and grows downwards.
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
        p.lists[cell].first = block_start + warp_start + end;
}

RT_FN void store_entry(const rt_cell_lists &lists, int slot, int number, rt_point point)
{
    point.index = number;
    ((rt_point *)lists.entries)[slot] = point;
}

// The answer comes late, so other work may go between this and fill_slot.
RT_FN int claim_slot(const rt_cell_lists &lists, int cell)
{
    return atomicAdd(&lists.lists[cell].first, -1) - 1;
}

RT_FN void fill_slot(const rt_cell_lists &lists, int slot, int number, rt_point point)
{
    if (lists.unsorted)
        lists.unsorted[slot] = number;
    else
        store_entry(lists, slot, number, point);
}

// Sorts each `span` entries of a list, with a thread to an entry. count_before(numbers, count,
// number) is how many of those come before this one. A list that is sorted whole goes to `entries`.
template <typename Count>
RT_FN void sort_spans(const list_params &p, int slot, rt_i64 span, Count count_before)
{
    const int number = p.lists.unsorted[slot];
    if (number < 0) {
        p.lists.sorted[slot] = -1;
        return;
    }
    const rt_point point = point_to_list(p, number);
    const rt_range list = p.lists.lists[point.index];
    const int skipped = (int)((slot - list.first) & -span), first = list.first + skipped;
    const int count = list.count - skipped < span ? list.count - skipped : (int)span;
    const int place = first + count_before(p.lists.unsorted + first, count, number);
    if (list.count <= span)
        store_entry(p.lists, place, number, point);
    else if (slot == list.first)
        atomicMax(&p.lists.lists[p.lists.cells].first, list.count);
    p.lists.sorted[list.count <= span ? slot : place] = list.count <= span ? -1 : number;
}

RT_KERNEL(sort_lists, RT_LIST_THREADS, 4, const list_params p)
{
    if (rt_thread_index() >= p.lists.lists[p.lists.cells].count)
        return;
    sort_spans(p, (int)rt_thread_index(), RT_LIST_RUN, [](const int *numbers, int count, int own) {
        int before = 0;
        RT_UNROLL_BY(8)
        for (int i = 0; i < count; i++)
            before += numbers[i] < own;
        return before;
    });
}

RT_KERNEL(merge_lists, RT_LIST_THREADS, 4, const list_params p)
{
    const rt_range all = p.lists.lists[p.lists.cells];
    const int longest = all.first, run = p.lists.sorted_run;
    for (rt_i64 slot = rt_thread_index(); longest > run && slot < all.count;
         slot += (rt_i64)gridDim.x * RT_LIST_THREADS)
        sort_spans(p, (int)slot, (rt_i64)run * RT_LIST_MERGED_RUNS,
                   [&](const int *numbers, int count, int own) {
                       int before = 0;
                       for (; count > 0; count -= run, numbers += count > 0 ? run : 0)
                           before += rt_count_leading(rt_min(count, run),
                                                      [&](int i) { return numbers[i] < own; });
                       return before;
                   });
}

#endif
