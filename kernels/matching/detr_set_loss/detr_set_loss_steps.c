/* DETR's set loss: an item is a query; for the logits' gradient, one class of a query. */
#include "kernels/generated/detr_set_loss.h"

#include "kernels/base/steps.h"
#include "kernels/matching/detr_boxes.h"

typedef struct query {
    rt_i64 layer;
    int image, index;
    int target, label; /* -1 for none */
} query;

RT_FN query query_of(const detr_set_loss_call *p, rt_i64 item)
{
    query own;
    own.index = rt_split(&item, p->q);
    own.image = rt_split(&item, p->b);
    own.layer = item;
    const rt_i64 target = rt_get_integer(&p->matches, item, own.image, own.index);
    own.target = target >= 0 && target < p->t ? (int)target : -1;
    own.label = own.target < 0 ? -1 : rt_get_label(&p->labels, own.image, own.target, p->c);
    return own;
}

RT_FN rt_real poison_of(query own)
{
    return own.target >= 0 && own.label < 0 ? RT_NAN : 0;
}

typedef struct matched_boxes {
    rt_box own, wanted;
} matched_boxes;

RT_FN matched_boxes boxes_of(const detr_set_loss_call *p, query own)
{
    const matched_boxes boxes = {load_query_box(&p->boxes, own.layer, own.image, own.index),
                                 rt_load_box(&p->target_boxes.view, own.image, own.target)};
    return boxes;
}

RT_FN rt_real overlap_of(matched_boxes boxes, int penalty)
{
    const rt_iou_rule rule = {penalty, 0, 0};
    return rt_penalized_iou(corners_of(boxes.own), corners_of(boxes.wanted), rule);
}

typedef struct class_term {
    rt_real loss, slope;
} class_term;

RT_FN class_term class_term_of(const detr_set_loss_call *p, query own, int label)
{
    const int is_right = label == own.label, is_focal = p->class_loss == RTDET_CLASS_LOSS_FOCAL;
    const rt_real logit = rt_get(&p->logits, own.layer, own.image, own.index, label);
    const rt_real alpha = (rt_real)p->alpha, gamma = (rt_real)p->gamma;
    class_term term;
    if (is_right && !is_focal) {
        const rt_real iou = overlap_of(boxes_of(p, own), RT_IOU);
        term.loss = iou * (rt_softplus(logit) - iou * logit);
        term.slope = iou * (rt_sigmoid(logit) - iou);
        return term;
    }
    const rt_real wrong = is_right ? -logit : logit;
    const rt_real miss = rt_sigmoid(wrong), entropy = rt_softplus(wrong);
    const rt_real weight = (is_right || !is_focal ? alpha : 1 - alpha) *
                           (gamma == 2 ? miss * miss : rt_pow(miss, gamma));
    const rt_real slope = is_focal ? miss + gamma * rt_sigmoid(-wrong) * entropy : miss;
    term.loss = weight * entropy;
    term.slope = weight * (is_right ? -slope : slope);
    return term;
}

RT_ITEM_STEP(add_up)
{
    const query own = query_of(p, item);
    rt_real losses[3] = {poison_of(own), poison_of(own), poison_of(own)};
    for (int label = 0; label < p->c; label++)
        losses[0] += class_term_of(p, own, label).loss;
    if (own.target >= 0) {
        const matched_boxes boxes = boxes_of(p, own);
        losses[1] += l1_distance(boxes.own, boxes.wanted);
        losses[2] += 1 - overlap_of(boxes, RT_GIOU);
    }
    RT_UNROLL
    for (int kind = 0; kind < 3; kind++)
        rt_set(&p->losses, own.layer, own.image, own.index, kind, losses[kind]);
}

RT_FN rt_real grad_of(const detr_set_loss_call *p, query own, int kind)
{
    return rt_get(&p->grad_losses, own.layer, own.image, own.index, kind) + poison_of(own);
}

RT_ITEM_STEP(pull_logits)
{
    if (!p->grad_logits.view.data)
        return;
    const int label = rt_split(&item, p->c);
    const query own = query_of(p, item);
    rt_set(&p->grad_logits, own.layer, own.image, own.index, label,
           grad_of(p, own, 0) * class_term_of(p, own, label).slope);
}

RT_FN rt_real sign_of(rt_real difference)
{
    return (rt_real)((difference > 0) - (difference < 0));
}

RT_ITEM_STEP(pull_boxes)
{
    if (!p->grad_boxes.view.data)
        return;
    const query own = query_of(p, item);
    rt_box by = {0, 0, 0, 0};
    if (own.target >= 0) {
        const matched_boxes boxes = boxes_of(p, own);
        const rt_iou_rule rule = {RT_GIOU, 0, 0};
        const rt_real by_l1 = grad_of(p, own, 1);
        by = rt_by_stored(rt_penalized_iou_gradient(corners_of(boxes.own), corners_of(boxes.wanted),
                                                    rule, -grad_of(p, own, 2)),
                          RT_CENTRE_AND_SIZE);
        by.x1 += by_l1 * sign_of(boxes.own.x1 - boxes.wanted.x1);
        by.y1 += by_l1 * sign_of(boxes.own.y1 - boxes.wanted.y1);
        by.x2 += by_l1 * sign_of(boxes.own.x2 - boxes.wanted.x2);
        by.y2 += by_l1 * sign_of(boxes.own.y2 - boxes.wanted.y2);
    }
    const rt_view layer = layer_of(&p->grad_boxes, own.layer);
    rt_store_box(&layer, own.image, own.index, by);
}
