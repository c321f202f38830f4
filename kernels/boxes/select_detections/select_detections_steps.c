/* Selecting detections. Each level of an image is a list (best_items_steps.h), so only its best
 * candidates are ever decoded. NMS then runs on all the levels' slots. */
#include "kernels/boxes/select_detections/selection_params.h"

#include "kernels/boxes/box_deltas.h"
#include "kernels/parts/best_items_steps.h"

#ifdef __cplusplus
#include "kernels/boxes/nms_upright_core.cuh"

#include "kernels/boxes/nms_suppress.cuh"
#else
#include <kernels/boxes/nms_upright.h>

#define NMS_IS_CHEAP 1
#include <kernels/boxes/nms_greedy.h>

RT_HOST_VERSION(suppress_candidates_cpu, nms_params)
{
    return suppress_on_host(check, p);
}
#endif

typedef struct scored {
    int box, label;
    rt_real score;
} scored;

RT_FN scored scored_item(const selection_params *p, rt_i64 image, int item)
{
    scored own = {item, 0, 0};
    own.label = rt_take_small_digit(&own.box, p->classes);
    own.score = rt_get(&p->call.scores, image, own.box, own.label, 0);
    return own;
}

/* The first of equals. One NaN spoils the box. */
RT_FN scored best_class_of(const selection_params *p, rt_i64 image, int box)
{
    scored best = {box, 0, -RT_INFINITY};
    RT_UNROLL_BY(8)
    for (int label = 0; label < p->call.c; label++) {
        const rt_real score = rt_get(&p->call.scores, image, box, label, 0);
        best.label = score > best.score ? label : best.label;
        best.score = score > best.score || score != score ? score : best.score;
    }
    return best;
}

RT_ITEM_STEP(choose_class)
{
    scored *own = (scored *)p->best_classes + item;
    const int box = rt_split(&item, p->call.n);
    *own = best_class_of(p, item, box);
}

RT_FN scored candidate_of(const selection_params *p, rt_i64 image, int item)
{
    return p->call.best_class ? ((const scored *)p->best_classes)[image * p->call.n + item]
                              : scored_item(p, image, item);
}

RT_FN rt_range items_of(const selection_params *p, list_place list)
{
    const int used = p->call.c ? rt_get_count(&p->call.counts, list.image, p->call.n) : 0;
    rt_range boxes = {0, 0};
    for (int level = 0; level <= list.within; level++) {
        boxes.first += boxes.count;
        boxes.count =
            p->call.l ? rt_get_count(&p->call.level_sizes, level, used - boxes.first) : used;
    }
    const rt_range items = {boxes.first * p->classes.value, boxes.count * p->classes.value};
    return items;
}

RT_FN rt_u64 key_of(const selection_params *p, list_place list, int item)
{
    const rt_real score = candidate_of(p, list.image, item).score;
    return score > (rt_real)p->threshold ? ordered(score) : 0;
}

RT_FN int quota_of(const selection_params *p, list_place list)
{
    (void)list;
    return p->slots;
}

RT_FN void take(const selection_params *p, list_place list, int slot, int item)
{
    p->items[list.number * p->slots + slot] = item;
}

RT_FN rt_box box_of(const select_detections_call *call, rt_i64 image, scored own)
{
    rt_view given = call->boxes.view;
    given.data = (char *)given.data +
                 (call->e > 4 ? own.label : 0) * (4 * given.stride[2] * rt_type_size(given.type));
    rt_box box = rt_load_box(&given, image, own.box);
    if (call->anchors.view.data)
        box = decoded(box, rt_load_box(&call->anchors.view, image, own.box), call->weights,
                      (rt_real)call->min_log_scale, (rt_real)call->max_log_scale);
    else
        box = rt_as_corners(box, call->format);
    if (call->image_sizes.view.data) {
        const rt_real height = (rt_real)rt_get_integer(&call->image_sizes, image, 0, 0);
        const rt_real width = (rt_real)rt_get_integer(&call->image_sizes, image, 1, 0);
        box.x1 = rt_at_most(rt_at_least(box.x1, 0), width);
        box.y1 = rt_at_most(rt_at_least(box.y1, 0), height);
        box.x2 = rt_at_most(rt_at_least(box.x2, 0), width);
        box.y2 = rt_at_most(rt_at_least(box.y2, 0), height);
    }
    return box;
}

RT_ITEM_STEP(decode)
{
    rt_i64 number = item;
    const int slot = rt_split(&number, p->slots);
    rt_box box = {0, 0, 0, 0};
    rt_real score = RT_NAN;
    int rival = -1;
    if (slot < p->best.cuts[number].taken) {
        const list_place list = list_at(p, number);
        const scored own = candidate_of(p, list.image, p->items[item]);
        const rt_real least = (rt_real)p->call.min_size;
        box = box_of(&p->call, list.image, own);
        if (least < -RT_REAL_MAX || (box.x2 - box.x1 >= least && box.y2 - box.y1 >= least))
            score = own.score;
        rival = p->call.within == RTDET_RIVALS_CLASS   ? own.label
                : p->call.within == RTDET_RIVALS_LEVEL ? list.within
                                                       : 0;
    }
    ((rt_box *)p->boxes)[item] = box;
    ((rt_real *)p->scores)[item] = score;
    p->rivals[item] = rival;
}

/* An image has an item for each result, and one for the count. */
RT_ITEM_STEP(report)
{
    const select_detections_call *call = &p->call;
    const int rank = rt_split(&item, call->max_output + 1);
    if (rank == call->max_output) {
        rt_set_integer(&call->count, item, 0, p->count[item]);
        return;
    }
    scored own = {-1, -1, 0};
    rt_box box = {0, 0, 0, 0};
    if (rank < p->count[item]) {
        const rt_i64 slot =
            item * p->best.lists_per_image * p->slots + p->keep[item * call->max_output + rank];
        own = candidate_of(p, item, p->items[slot]);
        own.score = call->sigmoid ? rt_sigmoid(own.score) : own.score;
        box = ((const rt_box *)p->boxes)[slot];
    }
    rt_store_box(&call->kept_boxes.view, item, rank, box);
    rt_set(&call->kept_scores, item, rank, 0, 0, own.score);
    rt_set_integer(&call->kept_classes, item, rank, own.label);
    rt_set_integer(&call->keep, item, rank, own.box);
}
