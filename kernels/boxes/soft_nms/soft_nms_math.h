/* Which box comes next, and what it does to the others: for GPU and host. */
#ifndef SOFT_NMS_MATH_H
#define SOFT_NMS_MATH_H

#include "kernels/boxes/nms_math.h"
#include "kernels/boxes/soft_nms/soft_nms_params.h"
#include "kernels/parts/box.h"

typedef struct candidate {
    rt_box box;
    rt_real score;
    int index;
    rt_i64 label;
} candidate;

RT_FN candidate load_candidate(const nms_params *p, int image, int index)
{
    const candidate loaded = {
        rt_load_box(&p->boxes, image, index),
        rt_load_real(&p->scores, image * p->scores.stride[0] + index * p->scores.stride[1]), index,
        nms_load_label(p, image, index)};
    return loaded;
}

/* NaN ranks first. */
RT_FN int outranks(rt_real score, rt_real other)
{
    return !(score <= other) && other == other;
}

RT_FN rt_real decay_factor(const soft_nms_params *p, rt_real iou)
{
    /* Taken in double, so that every exp rounds to the same float. */
    if (p->method == DECAY_GAUSSIAN)
        return iou > 0 ? (rt_real)exp((double)(-rt_mul(iou, iou) / (rt_real)p->sigma)) : 1;
    const rt_real threshold = (rt_real)p->nms.iou_threshold;
    if (!(p->is_strict ? iou > threshold : iou >= threshold))
        return 1;
    return p->method == DECAY_LINEAR ? 1 - iou : 0;
}

/* Lowers the score of `other` for the box just emitted, and returns whether it is to be removed. */
RT_FN int decay(const soft_nms_params *p, const candidate *emitted, candidate *other)
{
    const rt_real offset = (rt_real)p->nms.offset;
    const int is_rival = emitted->label == other->label;
    const rt_real iou = is_rival ? rt_box_iou(emitted->box, other->box, offset) : 0;
    if (p->is_strict && !(iou > 0))
        return 0;
    if (is_rival)
        other->score = rt_mul(other->score, decay_factor(p, iou));
    return other->score < (rt_real)p->min_score;
}

/* A box as its list emitted it. */
typedef struct emission {
    rt_real score;
    rt_real least_so_far; /* of the list's scores, which rise only if they are negative */
    int index, list;      /* a list is named by the least index in it */
} emission;

RT_FN emission emission_after(const emission *previous, const candidate *box, int list)
{
    const int has_risen = previous && outranks(box->score, previous->least_so_far);
    const emission made = {box->score, has_risen ? previous->least_so_far : box->score, box->index,
                           list};
    return made;
}

/* How lists are merged. Each has its own order, of which `is_earlier` speaks. */
RT_FN int comes_before(const emission *a, const emission *b, int is_earlier)
{
    if (outranks(a->least_so_far, b->least_so_far))
        return 1;
    if (outranks(b->least_so_far, a->least_so_far))
        return 0;
    return a->list == b->list ? is_earlier : a->list < b->list;
}

RT_FN void store_emitted(const soft_nms_params *p, int image, int slot, int index, rt_real score)
{
    const rt_i64 *stride = p->kept_scores.stride;
    nms_store_kept(&p->nms, image, slot, index);
    rt_store_real(&p->kept_scores, image * stride[0] + slot * stride[1], score);
}

#endif
