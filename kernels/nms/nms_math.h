/* The order of boxes and the test for suppression: every decision of NMS, for GPU and host. */
#ifndef NMS_MATH_H
#define NMS_MATH_H

#include "kernels/common/real.h"
#include "kernels/nms/nms_params.h"

typedef struct nms_box {
    rt_real x1, y1, x2, y2;
} nms_box;

/* The key of a box that scores too low to take part. Every other key is above it. */
#define NMS_DROPPED 0ull

RT_FN nms_box nms_load_box(const nms_params *p, int image, int index)
{
    const rt_i64 at = image * p->boxes.stride[0] + index * p->boxes.stride[1];
    const rt_i64 step = p->boxes.stride[2];
    const nms_box box = {rt_load_real(&p->boxes, at), rt_load_real(&p->boxes, at + step),
                         rt_load_real(&p->boxes, at + 2 * step),
                         rt_load_real(&p->boxes, at + 3 * step)};
    return box;
}

RT_FN rt_i64 nms_load_label(const nms_params *p, int image, int index)
{
    if (!p->labels.data)
        return 0;
    return rt_load_integer(&p->labels, image * p->labels.stride[0] + index * p->labels.stride[1]);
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

RT_FN rt_real nms_area(nms_box box, rt_real offset)
{
    return rt_mul(box.x2 - box.x1 + offset, box.y2 - box.y1 + offset);
}

/* A NaN coordinate makes an area NaN, and a NaN overlap suppresses nothing. */
RT_FN int nms_overlaps(nms_box a, nms_box b, rt_real offset, rt_real threshold)
{
    const rt_real width = rt_lesser(a.x2, b.x2) - rt_greater(a.x1, b.x1) + offset;
    const rt_real height = rt_lesser(a.y2, b.y2) - rt_greater(a.y1, b.y1) + offset;
    const rt_real shared = rt_mul(rt_greater(width, 0), rt_greater(height, 0));
    return shared / (nms_area(a, offset) + nms_area(b, offset) - shared) > threshold;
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
