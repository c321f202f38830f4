/* The softmax focal loss of one row, for GPU and host. A thread takes every `step`th column. */
#ifndef FOCAL_SOFTMAX_MATH_H
#define FOCAL_SOFTMAX_MATH_H

#include "kernels/losses/focal_loss/focal_labels.h"

#define exact_exp RT_BY_REAL(expf, exp)
#define exact_log RT_BY_REAL(logf, log)

typedef struct softmax_row {
    rt_i64 index;
    row_label label;
    int first, step;
    /* For logits: their largest, and the sum of exp(logit - largest) over the other classes. */
    rt_real largest, others;
} softmax_row;

/* A row with no class of its own has no loss. */
RT_FN softmax_row start_row(const focal_params *p, rt_i64 index, int first, int step)
{
    softmax_row row = {index, label_at(p, index * p->targets.stride[0]), first, step, -RT_REAL_MAX,
                       0};
    if (row.label.column < 0)
        row.label.weight = 0;
    return row;
}

RT_FN rt_real input_at(const focal_params *p, const softmax_row *row, int column)
{
    const rt_i64 *stride = p->logits.stride;
    return rt_widen(
        ((const rt_scalar *)p->logits.data)[row->index * stride[0] + column * stride[1]]);
}

RT_FN void find_largest(const focal_params *p, softmax_row *row)
{
    for (int column = row->first; !p->is_normalized && column < p->classes.value;
         column += row->step)
        row->largest = rt_greater(input_at(p, row, column), row->largest);
}

RT_FN void sum_others(const focal_params *p, softmax_row *row)
{
    for (int column = row->first; !p->is_normalized && column < p->classes.value;
         column += row->step)
        if (column != row->label.column)
            row->others += exact_exp(input_at(p, row, column) - row->largest);
}

/* The labelled class's probability, 1 minus it, and its logarithm, each to full precision. */
typedef struct labelled_chance {
    rt_real p, miss, log_p;
    rt_real total;
} labelled_chance;

RT_FN labelled_chance chance_of(const focal_params *p, const softmax_row *row)
{
    const rt_real input = input_at(p, row, row->label.column), least = 1.17549435e-38f;
    if (p->is_normalized) {
        const labelled_chance given = {input, 1 - input, exact_log(input < least ? least : input),
                                       1};
        return given;
    }
    const rt_real power = input - row->largest, total = exact_exp(power) + row->others;
    const labelled_chance chance = {
        exact_exp(power) / total, row->others / total,
        power == 0 ? -RT_BY_REAL(log1pf, log1p)(row->others) : power - exact_log(total), total};
    return chance;
}

RT_FN void store_row_gradient(const focal_params *p, const softmax_row *row, labelled_chance chance,
                              rt_real factor)
{
    /* At p = 1 this is its limit. A logit of -infinity gives NaN, so that the overflow shows. */
    const rt_real ratio = chance.miss == 0 ? -1 : chance.p * chance.log_p / chance.miss;
    const rt_real common = grad_loss_at(p, row->index * p->grad_loss.stride[0]) * factor *
                           ((rt_real)p->gamma * ratio - 1);
    for (int column = row->first; column < p->classes.value; column += row->step) {
        const rt_real input = input_at(p, row, column);
        const rt_real share =
            p->is_normalized ? input : exact_exp(input - row->largest) / chance.total;
        const rt_real grad = common * (column == row->label.column ? chance.miss : -share);
        const rt_i64 *stride = p->grad_logits.stride;
        ((rt_scalar *)p->grad_logits.data)[row->index * stride[0] + column * stride[1]] =
            rt_narrow(row->label.weight != 0 ? grad : 0);
    }
}

/* Stores what the call wants of a row. The thread of the first column returns its loss. */
RT_FN rt_real finish_row(const focal_params *p, const softmax_row *row)
{
    const labelled_chance certain = {1, 0, 0, 1};
    const labelled_chance chance = row->label.weight != 0 ? chance_of(p, row) : certain;
    const rt_real focus = p->gamma == 0 ? 1 : exact_exp((rt_real)p->gamma * exact_log(chance.miss));
    const rt_real factor = row->label.weight * (rt_real)p->positive_weight * focus;
    const rt_real loss = row->first == 0 ? 0 - factor * chance.log_p : 0;
    if (p->grad_logits.data)
        store_row_gradient(p, row, chance, factor);
    else if (!p->is_reduced && row->first == 0)
        ((rt_scalar *)p->loss.data)[row->index * p->loss.stride[0]] = rt_narrow(loss);
    return loss;
}

#endif
