/* Task-aligned assignment. A block for each target chooses its anchors, and one for each image
 * counts their claims. A thread for each anchor settles those, and a block for each target weighs
 * what it has won. Fits are computed again wherever they are needed, so no matrix of them is kept.
 */
#include "kernels/generated/task_aligned_assignment.h"

#include "kernels/base/steps.h"
#include "kernels/parts/penalized_iou.h"

typedef task_aligned_assignment_call call_type;

enum { MOST_TOP_K = 32 };

typedef struct claim {
    int count, owner;
} claim;

typedef struct target {
    rt_i64 image;
    int index, label; /* -1 if it is not in use */
    rt_box box, reach;
} target;

RT_FN target target_of(const call_type *p, rt_i64 image, int index)
{
    target own;
    own.image = image;
    own.index = index;
    own.label = index < rt_get_count(&p->counts, image, p->t)
                    ? rt_get_label(&p->labels, image, index, p->c)
                    : -1;
    own.box = rt_load_box(&p->target_boxes.view, image, index);
    const rt_box centred = {(own.box.x1 + own.box.x2) / 2, (own.box.y1 + own.box.y2) / 2,
                            rt_at_least(own.box.x2 - own.box.x1, (rt_real)p->min_side),
                            rt_at_least(own.box.y2 - own.box.y1, (rt_real)p->min_side)};
    own.reach = rt_as_corners(centred, RT_CENTRE_AND_SIZE);
    return own;
}

RT_FN int is_inside(const call_type *p, const target *own, int anchor)
{
    const rt_real x = rt_get(&p->points, anchor, 0, 0, 0), y = rt_get(&p->points, anchor, 1, 0, 0);
    return own->label >= 0 && x > own->reach.x1 && x < own->reach.x2 && y > own->reach.y1 &&
           y < own->reach.y2;
}

/* NaN comes out as infinity, which ranks first and makes the weights NaN. */
RT_FN rt_real rankable(rt_real value)
{
    return value == value ? value : RT_INFINITY;
}

RT_FN rt_real overlap_of(const call_type *p, const target *own, int anchor)
{
    if (!is_inside(p, own, anchor))
        return 0;
    const rt_iou_rule rule = {RT_CIOU, (rt_real)1e-7, (rt_real)1e-7};
    const rt_box box = rt_load_box(&p->boxes.view, own->image, anchor);
    return rankable(rt_at_least(rt_penalized_iou(own->box, box, rule), 0));
}

RT_FN rt_real fit_of(const call_type *p, const target *own, int anchor)
{
    if (!is_inside(p, own, anchor))
        return 0;
    return rankable(
        rt_pow(rt_get(&p->scores, own->image, anchor, own->label, 0), (rt_real)p->alpha) *
        rt_pow(overlap_of(p, own, anchor), (rt_real)p->beta));
}

RT_FN claim *claims_of(const call_type *p, rt_i64 image)
{
    return (claim *)p->claims + image * p->n;
}

RT_FN int *choices_of(const call_type *p, const target *own)
{
    return (int *)p->choices + (own->image * p->t + own->index) * p->top_k;
}

RT_FN rt_choice choice_of(rt_real fit, int anchor)
{
    const rt_choice choice = {-fit, (rt_u32)anchor};
    return choice;
}

/* Returns the last of the target's best anchors. It either lists them all, or else counts only
 * those that it has won. Each thread sorts its own best, and the block merges them. */
RT_FN rt_choice find_best(const call_type *p, const target *own, int top_k, int *list)
{
    const int most = rt_max(rt_min(top_k, MOST_TOP_K), 1);
    rt_real fits[MOST_TOP_K];
    int anchors[MOST_TOP_K], count = 0;
    RT_SHARE (anchor, p->n) {
        const int counts = list || claims_of(p, own->image)[anchor].owner == own->index;
        const rt_real fit = counts ? fit_of(p, own, anchor) : 0;
        if (count == most && fit <= fits[most - 1])
            continue;
        int place = count < most ? count++ : most - 1;
        for (; place > 0 && fit > fits[place - 1]; place--) {
            fits[place] = fits[place - 1];
            anchors[place] = anchors[place - 1];
        }
        fits[place] = fit;
        anchors[place] = anchor;
    }
    rt_choice best = choice_of(0, 0);
    for (int rank = 0, next = 0; rank < most; rank++) {
        const rt_choice offer =
            next < count ? choice_of(fits[next], anchors[next]) : choice_of(-RT_INFINITY, -1);
        best = rt_block_least(offer);
        next += next < count && best.index == offer.index;
        const int anchor = (int)best.index;
        if (list && rt_member() == 0)
            list[rank] = anchor >= 0 && is_inside(p, own, anchor) ? anchor : -1;
    }
    return best;
}

RT_BLOCK_STEP(choose)
{
    const int index = rt_split(&item, p->t);
    const target own = target_of(p, item, index);
    if (own.label >= 0) {
        find_best(p, &own, p->top_k, choices_of(p, &own));
    } else {
        RT_SHARE (rank, p->top_k)
            choices_of(p, &own)[rank] = -1;
    }
}

RT_BLOCK_STEP(claim)
{
    claim *claims = claims_of(p, item);
    const claim none = {0, -1};
    RT_SHARE (anchor, p->n)
        claims[anchor] = none;
    rt_block_wait();
    RT_SHARE (index, p->t) {
        for (int rank = 0; rank < p->top_k; rank++) {
            const int anchor = ((const int *)p->choices)[(item * p->t + index) * p->top_k + rank];
            if (anchor >= 0) {
                rt_count_one(&claims[anchor].count);
                rt_raise_to(&claims[anchor].owner, index);
            }
        }
    }
}

RT_ITEM_STEP(settle)
{
    claim *own = (claim *)p->claims + item;
    const int anchor = rt_split(&item, p->n);
    rt_real highest = -1;
    for (int index = 0; own->count > 1 && index < p->t; index++) {
        const target rival = target_of(p, item, index);
        const rt_real overlap = rival.label < 0 ? -1 : overlap_of(p, &rival, anchor);
        own->owner = overlap > highest ? index : own->owner;
        highest = rt_greater(highest, overlap);
    }
    rt_set_integer(&p->matches, item, anchor, -1);
    rt_set(&p->weights, item, anchor, 0, 0, 0);
}

RT_BLOCK_STEP(weigh)
{
    const int index = rt_split(&item, p->t);
    const target own = target_of(p, item, index);
    if (own.label < 0)
        return;
    const rt_choice last =
        p->final_top_k ? find_best(p, &own, p->final_top_k, 0) : choice_of(-RT_INFINITY, -1);
    rt_real best_fit = 0, best_overlap = 0;
    RT_NO_UNROLL
    for (int is_storing = 0; is_storing < 2; is_storing++) {
        RT_SHARE (anchor, p->n) {
            if (claims_of(p, item)[anchor].owner != index)
                continue;
            const rt_real fit = fit_of(p, &own, anchor);
            if (rt_precedes(last, choice_of(fit, anchor)))
                continue;
            best_fit = rt_greater(best_fit, fit);
            best_overlap = rt_greater(best_overlap, overlap_of(p, &own, anchor));
            if (is_storing) {
                rt_set_integer(&p->matches, item, anchor, index);
                rt_set(&p->weights, item, anchor, 0, 0,
                       fit > 0 ? fit * best_overlap / (best_fit + (rt_real)p->eps) : 0);
            }
        }
        best_fit = (rt_real)rt_block_greatest(best_fit);
        best_overlap = (rt_real)rt_block_greatest(best_overlap);
    }
}
