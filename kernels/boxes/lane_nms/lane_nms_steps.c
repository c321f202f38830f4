/* Lane NMS. An image keeps a handful of lanes, so a block takes an image and picks them one by one.
 * A thread always has the same lanes, whose groups also tell it which are still open. */
#include "kernels/generated/lane_nms.h"

#include "kernels/base/functions.h"
#include "kernels/base/steps.h"

RT_FN rt_choice choice_of(const lane_nms_call *p, rt_i64 image, int lane)
{
    const rt_real score = rt_get(&p->scores, image, lane, 0, 0);
    const rt_choice choice = {score == score ? -score : -RT_INFINITY, (rt_u32)lane};
    return choice;
}

/* Of the first row, or of the one after the last. */
RT_FN int end_of(const lane_nms_call *p, rt_i64 image, int lane, int is_last)
{
    const rt_i64 row = rt_get_integer(&p->spans, image, lane, is_last);
    return row < 0 ? 0 : row < p->r ? (int)row + is_last : p->r;
}

RT_FN int are_near(const lane_nms_call *p, rt_i64 image, int a, int b)
{
    const int first = rt_max(end_of(p, image, a, 0), end_of(p, image, b, 0));
    const int end = rt_min(end_of(p, image, a, 1), end_of(p, image, b, 1));
    rt_real gap = 0;
    RT_UNROLL_BY(4)
    for (int row = first; row < end; row++)
        gap += rt_abs(rt_get(&p->lanes, image, a, row, 0) - rt_get(&p->lanes, image, b, row, 0));
    return end > first && gap < (rt_real)p->threshold * (rt_real)(end - first);
}

RT_FN rt_choice best_open_lane(const lane_nms_call *p, rt_i64 image)
{
    rt_choice best = {RT_INFINITY, (rt_u32)p->n};
    RT_SHARE (lane, p->n) {
        const rt_choice own = choice_of(p, image, lane);
        if (rt_get_integer(&p->groups, image, lane, 0) < 0 && rt_precedes(own, best))
            best = own;
    }
    return rt_block_least(best);
}

RT_BLOCK_STEP(suppress)
{
    RT_SHARE (lane, p->n)
        rt_set_integer(&p->groups, item, lane, -1);
    int count = 0;
    for (; count < p->max_output; count++) {
        const rt_choice best = best_open_lane(p, item);
        const int kept = (int)best.index;
        if (kept == p->n)
            break;
        RT_SHARE (lane, p->n)
            if (lane == kept ||
                (rt_precedes(best, choice_of(p, item, lane)) && are_near(p, item, kept, lane)))
                rt_set_integer(&p->groups, item, lane, count);
        if (rt_member() == 0)
            rt_set_integer(&p->keep, item, count, kept);
    }
    RT_SHARE (slot, p->max_output - count)
        rt_set_integer(&p->keep, item, count + slot, -1);
    if (rt_member() == 0)
        rt_set_integer(&p->count, item, 0, count);
}
