/* The clamped bilinear sampler of the RoIAlign family, one axis at a time. Pixel centres are whole
 * numbers. A position from -1 to the map's size is clamped to the map; any other samples 0. */
#ifndef RT_SAMPLER_H
#define RT_SAMPLER_H

#include "kernels/common/real.h"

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

/* The weight that a sample gives to one pixel. */
RT_FN rt_real rt_clamped_weight(rt_real position, int size, int pixel)
{
    if (!rt_is_on_map(position, size))
        return 0;
    const rt_taps taps = rt_clamped_taps(position, size);
    return pixel == taps.low ? taps.low_weight : pixel == taps.high ? taps.high_weight : 0;
}

#endif
