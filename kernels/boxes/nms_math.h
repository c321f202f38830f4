/* The order of boxes, and the results of NMS, for GPU and host.
 *
 * The test for suppression comes with the kind of box, from a header that defines nms_shape,
 * nms_load_shape and nms_overlaps. */
#ifndef NMS_MATH_H
#define NMS_MATH_H

#include "kernels/base/real.h"
#include "kernels/boxes/nms_params.h"

/* The key of a box that scores too low to take part. Every other key is above it. */
#define NMS_DROPPED 0ull

/* When two boxes overlap too much. */
typedef struct nms_rule {
    rt_real offset, threshold;
    int cross_multiply;
} nms_rule;

RT_FN nms_rule nms_rule_of(const nms_params *p)
{
    const nms_rule rule = {(rt_real)p->offset, (rt_real)p->iou_threshold, p->cross_multiply};
    return rule;
}

RT_FN rt_i64 nms_load_label(const nms_params *p, int image, int index)
{
    if (!p->labels.data)
        return 0;
    const rt_i64 at = image * p->labels.stride[0] + index * p->labels.stride[1];
    if (p->labels.type == RT_I64 || p->labels.type == RT_I32)
        return rt_load_integer(&p->labels, at);
    /* Equal floats have equal bits, once adding 0 has turned -0 into 0. */
    if (p->labels.type == RT_F64)
        return (rt_i64)rt_double_bits(((const double *)p->labels.data)[at] + 0.0);
    if (rt_is_float_type(p->labels.type))
        return rt_float_bits((float)rt_load_real(&p->labels, at) + 0.0f);
    return rt_load_whole(&p->labels, at);
}

/* An integer that rises with the score: NaN above infinity, and -0 equal to 0. */
RT_FN rt_u64 nms_load_key(const nms_params *p, int image, int index)
{
    const rt_i64 at = image * p->scores.stride[0] + index * p->scores.stride[1];
    const rt_u64 sign = 1ull << 63;
    rt_u64 bits;
    int is_nan, passes;
    if (p->scores.type == RT_F64) {
        const double score = ((const double *)p->scores.data)[at];
        bits = rt_double_bits(score);
        is_nan = score != score;
        passes = score > p->score_threshold;
    } else {
        const float score = (float)rt_load_real(&p->scores, at);
        bits = (rt_u64)rt_float_bits(score) << 32;
        is_nan = score != score;
        passes = score > (float)p->score_threshold;
    }
    if (p->use_score_threshold && !passes)
        return NMS_DROPPED;
    if (is_nan)
        return ~0ull - 1;
    return bits > sign ? ~bits : bits | sign;
}

RT_FN void nms_store_kept(const nms_params *p, int image, rt_i64 slot, int index)
{
    rt_store_integer(&p->keep, image * p->keep.stride[0] + slot * p->keep.stride[1], index);
}

RT_FN void nms_store_count(const nms_params *p, int image, int count)
{
    rt_store_integer(&p->count, image * p->count.stride[0], count);
}

#endif
