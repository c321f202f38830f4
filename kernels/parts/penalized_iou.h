/* IoU, GIoU, DIoU and CIoU of two boxes, and their gradients: for GPU and host. */
#ifndef RT_PENALIZED_IOU_H
#define RT_PENALIZED_IOU_H

#include "kernels/base/functions.h"
#include "kernels/parts/box_formats.h"

/* As RTDET_PENALTY_NONE and its kin. */
enum { RT_IOU, RT_GIOU, RT_DIOU, RT_CIOU };

typedef struct rt_iou_rule {
    int penalty;
    rt_real eps;        /* added to each divisor */
    rt_real height_eps; /* added to each box's height */
} rt_iou_rule;

/* What the value and the gradient both need. */
typedef struct rt_box_pair {
    rt_real width, height;               /* of the first box */
    rt_real shared_width, shared_height; /* both 0 unless the boxes overlap */
    rt_real outer_width, outer_height;   /* of the box around both */
    rt_real apart_x, apart_y;            /* from the second centre to the first */
    rt_real either, iou;
    rt_real skew, mismatch, trade_off; /* CIoU's angle between the diagonals, its v and its alpha */
} rt_box_pair;

#define RT_MISMATCH_SCALE ((rt_real)0.40528473456935109) /* 4 / pi^2 */

RT_FN rt_box_pair rt_pair_of(rt_box a, rt_box b, rt_iou_rule rule)
{
    rt_box_pair pair;
    const rt_real across = rt_shared_length(a.x1, a.x2, b.x1, b.x2, 0);
    const rt_real down = rt_shared_length(a.y1, a.y2, b.y1, b.y2, 0);
    const rt_real other_width = b.x2 - b.x1, other_height = b.y2 - b.y1 + rule.height_eps;
    pair.width = a.x2 - a.x1;
    pair.height = a.y2 - a.y1 + rule.height_eps;
    pair.shared_width = across > 0 && down > 0 ? across : 0;
    pair.shared_height = across > 0 && down > 0 ? down : 0;
    pair.outer_width = rt_greater(a.x2, b.x2) - rt_lesser(a.x1, b.x1);
    pair.outer_height = rt_greater(a.y2, b.y2) - rt_lesser(a.y1, b.y1);
    pair.apart_x = ((a.x1 + a.x2) - (b.x1 + b.x2)) / 2;
    pair.apart_y = ((a.y1 + a.y2) - (b.y1 + b.y2)) / 2;
    const rt_real shared = rt_mul(pair.shared_width, pair.shared_height);
    pair.either = rt_mul(pair.width, pair.height) + rt_mul(other_width, other_height) - shared;
    pair.iou = shared / (pair.either + rule.eps);
    pair.skew = pair.mismatch = pair.trade_off = 0;
    if (rule.penalty == RT_CIOU) {
        pair.skew = rt_atan(other_width / other_height) - rt_atan(pair.width / pair.height);
        pair.mismatch = RT_MISMATCH_SCALE * pair.skew * pair.skew;
        pair.trade_off = pair.mismatch / (1 - pair.iou + pair.mismatch + rule.eps);
    }
    return pair;
}

RT_FN rt_real rt_squared_length(rt_real x, rt_real y)
{
    return x * x + y * y;
}

RT_FN rt_real rt_penalized_iou(rt_box a, rt_box b, rt_iou_rule rule)
{
    const rt_box_pair pair = rt_pair_of(a, b, rule);
    if (rule.penalty == RT_IOU)
        return pair.iou;
    const rt_real outer = rt_mul(pair.outer_width, pair.outer_height);
    if (rule.penalty == RT_GIOU)
        return pair.iou - (outer - pair.either) / (outer + rule.eps);
    const rt_real diagonal = rt_squared_length(pair.outer_width, pair.outer_height) + rule.eps;
    return pair.iou - rt_squared_length(pair.apart_x, pair.apart_y) / diagonal -
           pair.trade_off * pair.mismatch;
}

/* By the corners of `a`; swap the boxes for the other's. CIoU's alpha counts as a constant. */
RT_FN rt_box rt_penalized_iou_gradient(rt_box a, rt_box b, rt_iou_rule rule, rt_real grad)
{
    const rt_box_pair pair = rt_pair_of(a, b, rule);
    rt_real by_either = -pair.iou / (pair.either + rule.eps);
    rt_real by_outer_width = 0, by_outer_height = 0, by_x = 0, by_y = 0, by_skew = 0;
    if (rule.penalty == RT_GIOU) {
        const rt_real outer = pair.outer_width * pair.outer_height + rule.eps;
        const rt_real by_outer = -(pair.either + rule.eps) / outer / outer;
        by_either += 1 / outer;
        by_outer_width = by_outer * pair.outer_height;
        by_outer_height = by_outer * pair.outer_width;
    } else if (rule.penalty != RT_IOU) {
        const rt_real diagonal = rt_squared_length(pair.outer_width, pair.outer_height) + rule.eps;
        const rt_real by_diagonal =
            rt_squared_length(pair.apart_x, pair.apart_y) / diagonal / diagonal;
        by_outer_width = 2 * by_diagonal * pair.outer_width;
        by_outer_height = 2 * by_diagonal * pair.outer_height;
        by_x = -pair.apart_x / diagonal;
        by_y = -pair.apart_y / diagonal;
    }
    if (rule.penalty == RT_CIOU) {
        const rt_real length = rt_squared_length(pair.width, pair.height);
        by_skew = 2 * RT_MISMATCH_SCALE * pair.trade_off * pair.skew;
        by_skew = length > 0 ? by_skew / length : by_skew * 0;
    }
    const rt_real by_shared = 1 / (pair.either + rule.eps) - by_either;
    const rt_real by_across = by_shared * pair.shared_height,
                  by_down = by_shared * pair.shared_width;
    const rt_real by_width = (by_either + by_skew) * pair.height;
    const rt_real by_height = (by_either - by_skew) * pair.width;
    const rt_real left = rt_follows(b.x1, a.x1), top = rt_follows(b.y1, a.y1);
    const rt_real right = rt_follows(a.x2, b.x2), bottom = rt_follows(a.y2, b.y2);
    const rt_box by = {grad * (by_x - by_width - by_across * left - by_outer_width * (1 - left)),
                       grad * (by_y - by_height - by_down * top - by_outer_height * (1 - top)),
                       grad * (by_x + by_width + by_across * right + by_outer_width * (1 - right)),
                       grad *
                           (by_y + by_height + by_down * bottom + by_outer_height * (1 - bottom))};
    return by;
}

#endif
