/* The host's side of best_items_steps.h. */
#ifndef RT_BEST_ITEMS_CALL_H
#define RT_BEST_ITEMS_CALL_H

#include "kernels/parts/best_items.h"
#include "ops/steps_call.h"

typedef struct rt_best_layout {
    rt_i64 lists, cuts, tallies;
} rt_best_layout;

/* `longest` is the most items that a list can have. */
static inline rt_best_layout rt_reserve_best(size_t *workspace_size, rt_best_items *best,
                                             int images, int lists_per_image, int longest)
{
    enum { LEAST_PART = 2048, MOST_PARTS = 256 };
    best->lists_per_image = lists_per_image;
    best->parts = rt_min(longest / LEAST_PART + 1, MOST_PARTS);
    rt_best_layout layout = {.lists = (rt_i64)images * lists_per_image};
    layout.cuts = rt_reserve(workspace_size, layout.lists * (rt_i64)sizeof(rt_cut));
    layout.tallies =
        rt_reserve(workspace_size, layout.lists * best->parts * (rt_i64)sizeof(rt_tally));
    return layout;
}

/* `own` is the operator's count_digits, narrow and take_best. Keys are made of numbers of `type`.
 */
static inline void rt_take_best(rt_steps *steps, const rt_step *const *const own[3],
                                rt_best_layout layout, int type, rt_best_items *best,
                                rt_i64 *params)
{
    /* The keys of narrow numbers differ in fewer digits. */
    const int passes = steps->is_double ? 8 : type == RT_BF16 ? 2 : type == RT_F16 ? 3 : 4;
    best->cuts = rt_in_workspace(steps, layout.cuts);
    best->tallies = rt_in_workspace(steps, layout.tallies);
    for (best->pass = 0; best->pass < passes; best->pass++) {
        rt_run_step(steps, own[0], layout.lists * best->parts, params);
        rt_run_step(steps, own[1], layout.lists, params);
    }
    rt_run_step(steps, own[2], layout.lists * best->parts, params);
}

#define RT_USE_BEST_STEPS(op)                                                          \
    RT_USE_STEP(op, count_digits);                                                     \
    RT_USE_STEP(op, narrow);                                                           \
    RT_USE_STEP(op, take_best);                                                        \
    static const rt_step *const *const best_steps[] = {count_digits_step, narrow_step, \
                                                       take_best_step}

#endif
