/* The host's side of cell_lists.h. */
#ifndef RT_CELL_LISTS_CALL_H
#define RT_CELL_LISTS_CALL_H

#include "kernels/parts/cell_lists.h"
#include "ops/gpu_call.h"

/* Offsets in the workspace. */
typedef struct rt_list_layout {
    rt_i64 lists, entries, unsorted;
    bool is_sorted;
} rt_list_layout;

static inline rt_list_layout rt_reserve_lists(size_t *workspace_size, rt_i64 cells, rt_i64 points,
                                              int type, bool is_sorted)
{
    /* float64 is for checking gradients, and a check wants them to repeat. */
    is_sorted |= type == RT_F64;
    rt_list_layout layout = {.is_sorted = is_sorted};
    layout.lists = rt_reserve(workspace_size, (cells + 1) * (rt_i64)sizeof(rt_range));
    layout.entries = rt_reserve(workspace_size, points * RT_POINT_BYTES(type));
    layout.unsorted = rt_reserve(workspace_size, is_sorted ? 2 * points * (rt_i64)sizeof(int) : 0);
    return layout;
}

/* These three are for a module that includes cell_lists.cuh. After the first, a kernel of its own
 * passes every point to count_point; after the second, one passes them to fill_slot. */

static inline rt_cell_lists rt_start_lists(rt_gpu_call *call, rt_list_layout layout, int cells,
                                           int points)
{
    char *start = call->workspace;
    int *numbers = layout.is_sorted ? (int *)(start + layout.unsorted) : NULL;
    const rt_cell_lists lists = {.lists = (rt_range *)(start + layout.lists),
                                 .entries = start + layout.entries,
                                 .unsorted = numbers,
                                 .sorted = numbers ? numbers + points : NULL,
                                 .cells = cells,
                                 .points = points};
    rt_gpu_launch(call, "clear_lists", rt_ceil_div(cells + 1, RT_LIST_THREADS), 1, RT_LIST_THREADS,
                  &lists);
    return lists;
}

static inline void rt_place_lists(rt_gpu_call *call, const rt_cell_lists *lists)
{
    rt_gpu_launch(call, "place_lists", rt_ceil_div(lists->cells, RT_LIST_THREADS), 1,
                  RT_LIST_THREADS, lists);
}

/* `lists` is a part of `params`. No list can be longer than `longest`. */
static inline void rt_finish_lists(rt_gpu_call *call, rt_cell_lists *lists, rt_i64 longest,
                                   const void *params)
{
    enum { BLOCKS_PER_MULTIPROCESSOR = 8 };
    if (!lists->unsorted)
        return;
    const int blocks = (int)rt_ceil_div(lists->points, RT_LIST_THREADS);
    rt_gpu_launch(call, "sort_lists", blocks, 1, RT_LIST_THREADS, params);
    for (rt_i64 run = RT_LIST_RUN; run < longest; run *= RT_LIST_MERGED_RUNS) {
        int *spare = lists->unsorted;
        lists->unsorted = lists->sorted;
        lists->sorted = spare;
        lists->sorted_run = (int)run;
        /* Few blocks, since they mostly find nothing to do. */
        rt_gpu_launch(call, "merge_lists",
                      rt_min(blocks, BLOCKS_PER_MULTIPROCESSOR * rt_gpu_multiprocessors(call)), 1,
                      RT_LIST_THREADS, params);
    }
}

#endif
