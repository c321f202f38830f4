/* The sigmoid focal loss of one element, for GPU and host. It never forms 1 - p or log p from a
 * rounded p, so it stays accurate however large the logit. An infinite logit on the wrong side
 * gives an infinite loss and a NaN gradient, by which GradScaler sees the overflow. */
#ifndef FOCAL_SIGMOID_MATH_H
#define FOCAL_SIGMOID_MATH_H

#include "kernels/losses/focal_loss/focal_labels.h"

#if RT_TYPE == RT_F64
#define focal_power(logarithm, power) exp((logarithm) * (power))
#define log1p_of_fraction log1p
#define focal_reciprocal(value) (1 / (value))
#else
#define focal_power(logarithm, power) rt_quick_exp2((logarithm) * ((power) * 1.44269504f))
#define focal_reciprocal rt_quick_reciprocal

/* For 0 to 1. A minimax fit of log(1 + x) / x, within 4e-8 of its value. */
RT_FN float log1p_of_fraction(float x)
{
    const float coefficients[] = {0.00536457058f, -0.0300647827f, 0.0792029053f,
                                  -0.137536655f,  0.191535915f,   -0.248571478f,
                                  0.333213207f,   -0.499996479f,  1};
    float sum = coefficients[0];
    RT_UNROLL
    for (int i = 1; i < 9; i++)
        sum = sum * x + coefficients[i];
    return sum * x;
}
#endif

#if RT_TYPE == RT_F64 || defined(__CUDACC_RTC__)
#define focal_log RT_BY_REAL(logf, log)
#else
/* A call of logf would keep the host's loop from vectors. */
RT_FN float focal_log(float x)
{
    const rt_u32 bits = rt_float_bits(x);
    const float fraction = rt_bits_float((bits & 0x7fffff) | 0x3f800000) - 1;
    const float value =
        (float)((int)(bits >> 23) - 127) * 0.693147181f + log1p_of_fraction(fraction);
    return x > 0 ? value : x == 0 ? -INFINITY : NAN;
}
#endif

typedef struct logistic {
    rt_real p, not_p;
    rt_real tail; /* softplus(x) - max(x, 0), the same for -x. NaN if x is. */
} logistic;

RT_FN logistic logistic_of(rt_real x)
{
    const rt_real small = focal_power(rt_abs(x), -1), larger = focal_reciprocal(1 + small);
    const logistic result = {x >= 0 ? larger : small * larger, x >= 0 ? small * larger : larger,
                             log1p_of_fraction(small)};
    return result;
}

/* A weight of 0 keeps a NaN or an infinity out. */
RT_FN rt_real weighed(rt_real weight, rt_real term)
{
    return weight != 0 ? weight * term : 0;
}

typedef struct focal_terms {
    rt_real loss, by_logit, by_target;
} focal_terms;

/* Of a negative, unweighted. */
RT_FN focal_terms negative_terms(const focal_params *p, rt_real logit)
{
    const logistic at = logistic_of(logit);
    const rt_real gamma = (rt_real)p->gamma, entropy = rt_greater(logit, 0) + at.tail;
    /* Finite, so that a gamma of 0 gives 1. */
    const rt_real log_p = rt_lesser(rt_greater(logit, -RT_REAL_MAX), 0) - at.tail;
    const rt_real focus = focal_power(log_p, gamma);
    const focal_terms terms = {focus * entropy, focus * (gamma * at.not_p * entropy + at.p), 0};
    return terms;
}

/* The loss of a positive is that of a negative with the opposite logit. */
RT_FN focal_terms labelled_terms(const focal_params *p, rt_real logit, int is_positive,
                                 rt_real row_weight)
{
    const focal_terms plain = negative_terms(p, is_positive ? -logit : logit);
    const rt_real weight =
        row_weight * (is_positive ? (rt_real)p->positive_weight : (rt_real)p->negative_weight);
    const focal_terms terms = {weighed(weight, plain.loss),
                               weighed(is_positive ? -weight : weight, plain.by_logit), 0};
    return terms;
}

RT_FN focal_terms dense_terms(const focal_params *p, rt_real logit, rt_real target)
{
    const logistic at = logistic_of(logit);
    const rt_real gamma = (rt_real)p->gamma, rest = 1 - target;
    const rt_real positive = (rt_real)p->positive_weight, negative = (rt_real)p->negative_weight;
    const rt_real weight = target * positive + rest * negative;
    const rt_real entropy = weighed(logit >= 0 ? rest : target, rt_abs(logit)) + at.tail;
    const rt_real miss = target * at.not_p + rest * at.p;
    rt_real focus = gamma == 0 ? 1 : miss * miss;
    if (gamma != 2 && gamma != 0)
        focus = focal_power(focal_log(miss), gamma);
    const rt_real by_miss =
        rt_abs(miss) > (rt_real)1e-30 ? gamma * focus * focal_reciprocal(miss) : 0;
    const focal_terms terms = {weight * entropy * focus,
                               weight * (focus * (rest * at.p - target * at.not_p) +
                                         by_miss * (rest - target) * at.p * at.not_p * entropy),
                               (positive - negative) * entropy * focus +
                                   weight *
                                       (by_miss * (at.not_p - at.p) * entropy - logit * focus)};
    return terms;
}

typedef struct element_offsets {
    rt_i64 logit, target, result, grad_loss, grad_target;
    int column;
} element_offsets;

RT_FN element_offsets offsets_of(const focal_params *p, rt_i64 index)
{
    rt_i64 row = index;
    const int column = rt_take_digit(&row, p->classes);
    if (p->is_flat) {
        const element_offsets flat = {
            index, p->is_dense ? index : row, index, p->has_one_grad ? 0 : index, index, column};
        return flat;
    }
    element_offsets at = {0, 0, 0, 0, 0, column};
    RT_NO_UNROLL
    for (int dim = p->ndim - 1; dim >= 0; dim--) {
        const int digit = rt_take_digit(&index, p->sizes[dim]);
        at.logit += digit * p->logits.stride[dim];
        at.target += digit * p->targets.stride[dim];
        at.result += digit * (p->loss.stride[dim] + p->grad_logits.stride[dim]);
        at.grad_loss += digit * p->grad_loss.stride[dim];
        at.grad_target += digit * p->grad_targets.stride[dim];
    }
    return at;
}

/* Stores what the call wants of an element, and returns its loss. */
RT_FN rt_real take_element(const focal_params *p, rt_i64 index, int is_backward)
{
    const element_offsets at = offsets_of(p, index);
    const rt_real logit = rt_widen(((const rt_scalar *)p->logits.data)[at.logit]);
    focal_terms terms;
    if (p->is_dense) {
        terms = dense_terms(p, logit, rt_load_real(&p->targets, at.target));
    } else {
        const row_label label = label_at(p, at.target);
        terms = labelled_terms(p, logit, label.column == at.column, label.weight);
    }
    if (is_backward) {
        const rt_real grad = grad_loss_at(p, at.grad_loss);
        ((rt_scalar *)p->grad_logits.data)[at.result] = rt_narrow(grad * terms.by_logit);
        if (p->grad_targets.data)
            rt_store_real(&p->grad_targets, at.grad_target, grad * terms.by_target);
    } else if (!p->is_reduced) {
        ((rt_scalar *)p->loss.data)[at.result] = rt_narrow(terms.loss);
    }
    return terms.loss;
}

#endif
