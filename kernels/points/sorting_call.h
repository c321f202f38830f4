/* The host's side of sorting.h. */
#ifndef RT_SORTING_CALL_H
#define RT_SORTING_CALL_H

#include "kernels/points/sorting.h"
#include "ops/steps_call.h"

/* Defines `sort_steps`. */
#define RT_USE_SORT_STEPS(op)                                                              \
    RT_USE_STEP(op, count_digits);                                                         \
    RT_USE_STEP(op, sum_digits);                                                           \
    RT_USE_STEP(op, move_by_digit);                                                        \
    static const rt_step *const *const sort_steps[] = {count_digits_step, sum_digits_step, \
                                                       move_by_digit_step}

/* Offsets in the workspace. */
typedef struct rt_sort_layout {
    rt_i64 items, spare, places;
    int count;
} rt_sort_layout;

static inline rt_sort_layout rt_reserve_sort(size_t *workspace_size, int count)
{
    const rt_i64 places = (rt_ceil_div(count, RT_SORT_TILE) + 1) * RT_DIGITS;
    rt_sort_layout layout = {.count = count};
    layout.items = rt_reserve(workspace_size, count * (rt_i64)sizeof(rt_keyed));
    layout.spare = rt_reserve(workspace_size, count * (rt_i64)sizeof(rt_keyed));
    layout.places = rt_reserve(workspace_size, places * (rt_i64)sizeof(int));
    return layout;
}

/* A step of the operator's own then writes the items. */
static inline rt_sorting rt_start_sort(const rt_steps *steps, rt_sort_layout layout)
{
    return (rt_sorting){.items = rt_in_workspace(steps, layout.items),
                        .spare = rt_in_workspace(steps, layout.spare),
                        .places = rt_in_workspace(steps, layout.places),
                        .count = layout.count,
                        .tiles = (int)rt_ceil_div(layout.count, RT_SORT_TILE)};
}

/* `sorting` is a part of `params`. Its `items` end in order. */
static inline void rt_sort(rt_steps *steps, const rt_step *const *const *sort_steps,
                           rt_sorting *sorting, rt_i64 greatest_key, rt_i64 *params)
{
    for (int shift = 0; sorting->count > 1 && greatest_key >> shift; shift += RT_DIGIT_BITS) {
        sorting->shift = shift;
        rt_run_step(steps, sort_steps[0], sorting->tiles, params);
        rt_run_step(steps, sort_steps[1], RT_DIGITS, params);
        rt_run_step(steps, sort_steps[2], sorting->tiles, params);
        rt_keyed *sorted = sorting->spare;
        sorting->spare = sorting->items;
        sorting->items = sorted;
    }
}

#endif
