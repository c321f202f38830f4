/* The two bilinear samplers, one axis at a time. Pixel centres are whole numbers.
 *
 * Clamped, for the RoIAlign family: a position from -1 to the map's size is clamped to the map, and
 * any other samples 0. Zero-padded, for the deformable operators and RoI crop: pixels off the map
 * are 0. */
#ifndef RT_SAMPLER_H
#define RT_SAMPLER_H

#include "kernels/base/real.h"

typedef struct rt_taps {
    int low, high;
    rt_real low_weight, high_weight;
} rt_taps;

/* False for NaN. */
RT_FN int rt_is_on_map(rt_real position, int size)
{
    return position >= -1 && position <= (rt_real)size;
}

/* `size` is from 1 to 2^24, and `position` is not NaN. */
RT_FN rt_taps rt_clamped_taps(rt_real position, int size)
{
    const rt_real clamped = rt_lesser(rt_greater(position, 0), (rt_real)(size - 1));
    const int low = (int)clamped;
    const rt_real fraction = clamped - (rt_real)low;
    const rt_taps taps = {low, rt_min(low + 1, size - 1), 1 - fraction, fraction};
    return taps;
}

/* The weight that rt_clamped_taps gives to one pixel, with no branch and no conversion. */
RT_FN rt_real rt_clamped_weight(rt_real position, int size, int pixel)
{
    const rt_real clamped = rt_lesser(rt_greater(position, 0), (rt_real)(size - 1));
    const rt_real weight =
        rt_lesser(clamped - (rt_real)(pixel - 1), 1 - (clamped - (rt_real)pixel));
    return rt_is_on_map(position, size) ? rt_greater(weight, 0) : 0;
}

/* A pixel and the next, with their weights. One that has a weight is on the map. */
typedef struct rt_pixel_pair {
    int low;
    rt_real weights[2];
} rt_pixel_pair;

/* What the weights give: the sample, or its derivative by the position, from the right. */
typedef enum rt_quantity { RT_VALUE, RT_SLOPE } rt_quantity;

RT_FN rt_pixel_pair rt_pair_at(int low, rt_real fraction, rt_quantity wanted)
{
    const rt_pixel_pair pair = {
        low, {wanted == RT_SLOPE ? -1 : 1 - fraction, wanted == RT_SLOPE ? 1 : fraction}};
    return pair;
}

RT_FN rt_pixel_pair rt_no_pixels(void)
{
    const rt_pixel_pair none = {0, {0, 0}};
    return none;
}

RT_FN rt_pixel_pair rt_clamped_pair(rt_real position, int size, rt_quantity wanted)
{
    if (wanted == RT_SLOPE ? !(position >= 0 && position < (rt_real)(size - 1))
                           : !rt_is_on_map(position, size))
        return rt_no_pixels();
    const rt_taps taps = rt_clamped_taps(position, size);
    return rt_pair_at(taps.low, taps.high_weight, wanted);
}

/* Whether the zero-padded sampler's pair holds a pixel of the map. False for NaN. */
RT_FN int rt_reaches_map(rt_real position, int size)
{
    return position >= -1 && position < (rt_real)size;
}

RT_FN rt_pixel_pair rt_zero_padded_pair(rt_real position, int size, rt_quantity wanted)
{
    if (!rt_reaches_map(position, size))
        return rt_no_pixels();
    const rt_real low = rt_floor(position);
    rt_pixel_pair pair = rt_pair_at((int)low, position - low, wanted);
    pair.weights[0] = pair.low >= 0 ? pair.weights[0] : 0;
    pair.weights[1] = pair.low + 1 < size ? pair.weights[1] : 0;
    return pair;
}

#endif
