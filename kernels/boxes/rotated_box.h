/* Rotated boxes and the area that two share, for GPU and host.
 *
 * One box is placed in the other's frame, where that is upright. The area within it is then the
 * integral of clamp(x) over clamp(y) around the placed box. That needs no list of corners and no
 * tolerance, and is continuous in every input: so edges that coincide are no special case. */
#ifndef RT_ROTATED_BOX_H
#define RT_ROTATED_BOX_H

#include "kernels/parts/angle.h"

typedef struct rt_rotated_box {
    rt_real x, y;
    rt_real half_width, half_height; /* NaN for a box that overlaps nothing */
    rt_rotation turn;
} rt_rotated_box;

/* From its centre, its sides and its angle. */
RT_FN rt_rotated_box rt_rotated_box_of(const rt_real at[5], double quarter_turn)
{
    const rt_real area = at[2] * at[3];
    const int is_real = area >= (rt_real)1e-14 && area <= RT_REAL_MAX / 8 && rt_is_finite(at[4]);
    const rt_real half = is_real ? 0.5f : rt_bits_float(0x7fc00000);
    const rt_rotated_box box = {at[0], at[1], half * rt_abs(at[2]), half * rt_abs(at[3]),
                                rt_rotation_of(at[4], quarter_turn)};
    return box;
}

/* From a tensor [images, boxes, 5]. */
RT_FN rt_rotated_box rt_load_rotated_box(const rt_view *boxes, rt_i64 image, int index,
                                         double quarter_turn)
{
    rt_real at[5];
    RT_BY_REAL(rt_load_reals, rt_load_numbers)(
        boxes, image * boxes->stride[0] + index * boxes->stride[1], boxes->stride[2], 5, at);
    return rt_rotated_box_of(at, quarter_turn);
}

/* Half the width (RT_X) or height (RT_Y) of the upright box around it. */
RT_FN rt_real rt_half_span(rt_rotated_box box, int axis)
{
    const rt_real along = rt_abs(box.turn.cos), across = rt_abs(box.turn.sin);
    return axis == RT_X ? box.half_width * along + box.half_height * across
                        : box.half_width * across + box.half_height * along;
}

/* Where `box` lies in the frame of `frame`. */
RT_FN rt_rotated_box rt_seen_from(rt_rotated_box frame, rt_rotated_box box)
{
    const rt_real x = box.x - frame.x, y = box.y - frame.y;
    const rt_rotation a = frame.turn, b = box.turn;
    const rt_rotated_box seen = {
        x * a.cos - y * a.sin,
        x * a.sin + y * a.cos,
        box.half_width,
        box.half_height,
        {a.cos * b.cos + a.sin * b.sin, rt_mul(b.sin, a.cos) - rt_mul(b.cos, a.sin)}};
    return seen;
}

/* Whether no edge of `frame` separates the two. False for NaN. */
RT_FN int rt_reaches_into(rt_rotated_box frame, rt_rotated_box seen)
{
    return rt_abs(seen.x) < frame.half_width + rt_half_span(seen, RT_X) &&
           rt_abs(seen.y) < frame.half_height + rt_half_span(seen, RT_Y);
}

RT_FN rt_real rt_clamp(rt_real value, rt_real limit)
{
    return rt_lesser(rt_greater(value, -limit), limit);
}

/* Roughly 1 / value, and 0 where that is too small to matter. */
RT_FN rt_real rt_guarded_reciprocal(rt_real value)
{
    return rt_abs(value) > (rt_real)1e-30 ? RT_BY_REAL(rt_quick_reciprocal(value), 1 / value) : 0;
}

/* The mean of clamp(x) between two values of x. */
RT_FN rt_real rt_mean_clamped(rt_real from, rt_real to, rt_real limit)
{
    const rt_real middle = (rt_clamp(from, limit) + rt_clamp(to, limit)) / 2;
    const rt_real above = rt_greater(to, limit) - rt_greater(from, limit);
    const rt_real below = rt_lesser(to, -limit) - rt_lesser(from, -limit);
    return middle +
           (above * (limit - middle) - below * (limit + middle)) * rt_guarded_reciprocal(to - from);
}

RT_FN rt_real rt_rotated_shared_area(rt_rotated_box frame, rt_rotated_box box)
{
    const rt_rotated_box seen = rt_seen_from(frame, box);
    /* So that boxes that are apart give exactly 0. */
    if (!rt_reaches_into(frame, seen) || !rt_reaches_into(box, rt_seen_from(box, frame)))
        return 0;
    rt_real x[4], y[4], area = 0;
    RT_UNROLL
    for (int i = 0; i < 4; i++) {
        const rt_real u = i == 1 || i == 2 ? seen.half_width : -seen.half_width;
        const rt_real v = i >= 2 ? seen.half_height : -seen.half_height;
        x[i] = seen.x + (u * seen.turn.cos + v * seen.turn.sin);
        y[i] = seen.y + (v * seen.turn.cos - u * seen.turn.sin);
    }
    RT_UNROLL
    for (int i = 0; i < 4; i++) {
        const int next = (i + 1) % 4;
        const rt_real from = rt_clamp(y[i], frame.half_height),
                      to = rt_clamp(y[next], frame.half_height);
        const rt_real per_y = rt_guarded_reciprocal(y[next] - y[i]), run = x[next] - x[i];
        area += (to - from) * rt_mean_clamped(x[i] + rt_clamp((from - y[i]) * per_y, 1) * run,
                                              x[next] + rt_clamp((to - y[next]) * per_y, 1) * run,
                                              frame.half_width);
    }
    return area;
}

/* Over the union, or over the first box. From 0 to 1, whatever the boxes hold. */
RT_FN rt_real rt_rotated_iou(rt_rotated_box a, rt_rotated_box b, int is_over_first)
{
    const rt_real area = rt_rotated_shared_area(a, b);
    if (!(area > 0))
        return 0;
    const rt_real first = 4 * a.half_width * a.half_height,
                  second = 4 * b.half_width * b.half_height;
    const rt_real shared = rt_lesser(area, rt_lesser(first, second));
    return rt_lesser(shared / (is_over_first ? first : first + (second - shared)), 1);
}

#endif
