/* What both focal losses read beside the logits. */
#ifndef FOCAL_LABELS_H
#define FOCAL_LABELS_H

#include "kernels/base/real.h"
#include "kernels/losses/focal_loss/focal_params.h"

typedef struct row_label {
    int column;     /* of the positive, or -1 */
    rt_real weight; /* 0 for an ignored row */
} row_label;

RT_FN row_label label_at(const focal_params *p, rt_i64 at)
{
    const rt_i64 label = rt_load_integer(&p->targets, at);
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
