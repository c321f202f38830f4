/* Penalized IoU: an item is a pair. Backward it is a box: a thread's if the box has one pair, and
 * else a block's. With `aligned`, m is 0. */
#include "kernels/generated/penalized_iou.h"

#include "kernels/base/steps.h"
#include "kernels/parts/penalized_iou.h"

RT_FN rt_iou_rule rule_of(const penalized_iou_call *p)
{
    const rt_iou_rule rule = {p->penalty, (rt_real)p->eps, (rt_real)p->height_eps};
    return rule;
}

RT_FN rt_box box_of(const penalized_iou_call *p, int side, rt_i64 image, int index)
{
    return rt_as_corners(side ? rt_load_box(&p->boxes2.view, image, index)
                              : rt_load_box(&p->boxes1.view, image, index),
                         p->format);
}

RT_ITEM_STEP(measure)
{
    const int column = rt_split(&item, p->m + p->aligned), row = rt_split(&item, p->n);
    const rt_real iou = rt_penalized_iou(box_of(p, 0, item, row),
                                         box_of(p, 1, item, p->aligned ? row : column), rule_of(p));
    rt_set(&p->iou, item, row, column, 0, p->is_loss ? 1 - iou : iou);
}

RT_FN rt_box gradient_of(const penalized_iou_call *p, int side, rt_i64 image, int own, int other)
{
    const rt_real grad = rt_get(&p->grad_iou, image, side ? other : own,
                                p->aligned ? 0
                                : side     ? own
                                           : other,
                                0);
    return rt_penalized_iou_gradient(box_of(p, side, image, own), box_of(p, !side, image, other),
                                     rule_of(p), p->is_loss ? -grad : grad);
}

RT_ITEM_STEP(pull_pair)
{
    const int index = rt_split(&item, p->n), side = rt_split(&item, 2);
    const rt_view gradients = side ? p->grad_boxes2.view : p->grad_boxes1.view;
    if (gradients.data)
        rt_store_box(&gradients, item, index,
                     rt_by_stored(gradient_of(p, side, item, index, index), p->format));
}

RT_BLOCK_STEP(pull_box)
{
    const rt_i64 boxes = (rt_i64)p->n + p->m, image = item / boxes;
    const int side = item % boxes >= p->n, index = (int)(item % boxes - (side ? p->n : 0));
    const rt_view gradients = side ? p->grad_boxes2.view : p->grad_boxes1.view;
    if (!gradients.data)
        return;
    rt_box sums = {0, 0, 0, 0};
    RT_SHARE (other, side ? p->n : p->m) {
        const rt_box by = gradient_of(p, side, image, index, other);
        sums.x1 += by.x1;
        sums.y1 += by.y1;
        sums.x2 += by.x2;
        sums.y2 += by.y2;
    }
    const rt_box by = {rt_block_total(sums.x1), rt_block_total(sums.y1), rt_block_total(sums.x2),
                       rt_block_total(sums.y2)};
    if (rt_member() == 0)
        rt_store_box(&gradients, image, index, rt_by_stored(by, p->format));
}
