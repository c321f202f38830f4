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

#endif
