/* DETR's matching cost: an item is a target and a query. */
#include "kernels/generated/detr_matching_cost.h"

#include "kernels/base/steps.h"
#include "kernels/matching/detr_boxes.h"

/* Of a logit whose class is the right one. */
RT_FN rt_real focal_term(const detr_matching_cost_call *p, rt_real logit)
{
    const rt_real miss = rt_sigmoid(-logit), gamma = (rt_real)p->gamma;
    const rt_real surprise = p->log_eps > 0 ? -rt_logarithm(rt_sigmoid(logit) + (rt_real)p->log_eps)
                                            : rt_softplus(-logit);
    return (gamma == 2 ? miss * miss : rt_pow(miss, gamma)) * surprise;
}

RT_FN rt_real cost_of(const detr_matching_cost_call *p, rt_i64 layer, int image, int target,
                      int query)
{
    const int label = rt_get_label(&p->labels, image, target, p->c);
    const rt_box box = load_query_box(&p->boxes, layer, image, query);
    const rt_box wanted = rt_load_box(&p->target_boxes.view, image, target);
    if (label < 0 || box.x2 < 0 || box.y2 < 0 || wanted.x2 < 0 || wanted.y2 < 0)
        return RT_NAN;
    const rt_real score = rt_get(&p->logits, layer, image, query, label), alpha = (rt_real)p->alpha;
    const rt_real of_class =
        p->class_cost == RTDET_CLASS_COST_FOCAL
            ? alpha * focal_term(p, score) - (1 - alpha) * focal_term(p, -score)
            : -score;
    const rt_iou_rule rule = {RT_GIOU, (rt_real)p->iou_eps, 0};
    return (rt_real)p->l1_weight * l1_distance(box, wanted) + (rt_real)p->class_weight * of_class -
           (rt_real)p->giou_weight * rt_penalized_iou(corners_of(box), corners_of(wanted), rule);
}

RT_ITEM_STEP(price)
{
    const int query = rt_split(&item, p->q), target = rt_split(&item, p->t);
    const int image = rt_split(&item, p->b);
    const int is_used = target < rt_get_count(&p->counts, image, p->t);
    rt_set(&p->cost, item, image, target, query,
           is_used ? cost_of(p, item, image, target, query) : 0);
}
