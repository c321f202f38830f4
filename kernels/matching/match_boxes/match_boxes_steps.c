/* Matching anchors to targets. For a rescue, blocks first find each target's highest IoU with a
 * part of the anchors. Then a thread takes an anchor, and computes its IoUs again. */
#include "kernels/generated/match_boxes.h"

#include "kernels/base/steps.h"
#include "kernels/parts/box.h"

enum { PARTS = 64 }; /* as op.py has it */
enum { BACKGROUND = -1, IGNORED = -2 };

RT_FN rt_real iou_of(rt_box target, rt_box anchor)
{
    /* Most pairs are apart, and a GPU divides 0 slowly. */
    const rt_real iou = rt_shared_area(target, anchor, 0) > 0 ? rt_box_iou(target, anchor, 0) : 0;
    return iou > 0 ? iou : 0;
}

RT_BLOCK_STEP(search)
{
    rt_real *highest = (rt_real *)p->highest + item, own = 0;
    const int part = rt_split(&item, PARTS), target = rt_split(&item, p->t);
    const int anchors = rt_get_count(&p->anchor_counts, item, p->n);
    const int share = (int)rt_ceil_div(anchors, PARTS), first = part * share;
    const int is_used = target < rt_get_count(&p->counts, item, p->t);
    const rt_box box = rt_load_box(&p->targets.view, item, target);
    RT_SHARE (at, is_used ? rt_min(share, anchors - first) : 0)
        own = rt_greater(own, iou_of(box, rt_load_box(&p->anchors.view, item, first + at)));
    own = (rt_real)rt_block_greatest(own);
    if (rt_member() == 0)
        *highest = own;
}

RT_ITEM_STEP(join)
{
    rt_real *parts = (rt_real *)p->highest + item * PARTS, highest = 0;
    for (int part = 0; part < PARTS; part++)
        highest = rt_greater(highest, parts[part]);
    parts[0] = highest;
}

RT_ITEM_STEP(match)
{
    const int anchor = rt_split(&item, p->n);
    const int is_used = anchor < rt_get_count(&p->anchor_counts, item, p->n);
    const int targets = is_used ? rt_get_count(&p->counts, item, p->t) : 0;
    const rt_box box = rt_load_box(&p->anchors.view, item, anchor);
    rt_real best_iou = 0;
    int best = 0, rescuer = -1;
    for (int target = 0; target < targets; target++) {
        const rt_real iou = iou_of(rt_load_box(&p->targets.view, item, target), box);
        best = iou > best_iou ? target : best;
        best_iou = rt_greater(iou, best_iou);
        if (p->rescue && iou >= (rt_real)p->min_iou &&
            iou == ((const rt_real *)p->highest)[(item * p->t + target) * PARTS])
            rescuer = target;
    }
    int match = best_iou >= (rt_real)p->high ? best
                : best_iou < (rt_real)p->low ? BACKGROUND
                                             : IGNORED;
    if (targets == 0)
        match = is_used ? BACKGROUND : IGNORED;
    if (rescuer >= 0)
        match = p->rescue == RTDET_RESCUE_LAST ? rescuer : best;
    rt_set_integer(&p->matches, item, anchor, match);
    rt_set(&p->ious, item, anchor, 0, 0, best_iou);
}
