/* What both focal losses read beside the logits. */
#ifndef FOCAL_LABELS_H
#define FOCAL_LABELS_H

#include "kernels/base/real.h"
#include "kernels/losses/focal_loss/focal_params.h"

typedef struct row_label {
    int column;     /* of the positive, or -1 */
    rt_real weight; /* 0 for an ignored row */
} row_label;

/* A float that is no whole number names column 0 with a weight of NaN, so that the mistake shows.
 */
RT_FN row_label label_at(const focal_params *p, rt_i64 at)
{
    rt_i64 label;
    if (p->targets.type == RT_I64 || p->targets.type == RT_I32) {
        label = rt_load_integer(&p->targets, at);
    } else if (rt_is_float_type(p->targets.type)) {
        const rt_real number = rt_load_real(&p->targets, at);
        const row_label mistake = {0, rt_bits_float(0x7fc00000)};
        if (number != rt_floor(number))
            return mistake;
        label = (rt_i64)rt_lesser(rt_greater(number, -1), (rt_real)(1ll << 32));
    } else {
        label = rt_load_whole(&p->targets, at);
    }
    row_label row = {-1, label < 0 && p->ignores_negative ? 0.0f : 1.0f};
    if (label >= p->first_label && label - p->first_label < p->classes.value) {
        row.column = (int)(label - p->first_label);
        if (p->weight.data)
            row.weight = rt_load_real(&p->weight, row.column * p->weight.stride[0]);
    }
    return row;
}

RT_FN rt_real grad_loss_at(const focal_params *p, rt_i64 at)
{
    return (rt_real)p->scale * (p->grad_loss.data ? rt_load_real(&p->grad_loss, at) : 1);
}

RT_FN void store_reduced_loss(const focal_params *p, double sum)
{
    rt_store_real(&p->loss, 0, (rt_real)(sum * p->scale));
}

#endif
