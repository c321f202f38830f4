/* Bilinear samples of a mask, one axis at a time. For GPU and host. */
#ifndef MASK_TAPS_H
#define MASK_TAPS_H

#include "kernels/base/functions.h"

/* Two pixels along an axis. One that is off the mask has no weight. */
typedef struct taps {
    int low, high;
    rt_real of_low, of_high;
} taps;

RT_FN int is_empty(taps axis)
{
    return axis.of_low == 0 && axis.of_high == 0;
}

/* At `place`, with pixel centres at whole numbers, and zeros around the mask. */
RT_FN taps taps_at(rt_real place, int size)
{
    taps axis = {0, 0, 0, 0};
    if (place > -1 && place < (rt_real)size && size > 0) {
        const int low = rt_min((int)rt_floor(place), size - 1);
        const rt_real beyond = place - (rt_real)low;
        axis.low = rt_max(low, 0);
        axis.high = rt_min(low + 1, size - 1);
        axis.of_low = low >= 0 ? 1 - beyond : 0;
        axis.of_high = low + 1 < size ? beyond : 0;
    }
    return axis;
}

/* Where a pixel lies in `size` pixels that are resized to `length`, as in torch's interpolate. */
RT_FN rt_real resized_place(rt_real pixel, rt_real length, int size)
{
    const rt_real place = rt_mul((rt_real)size / length, pixel + (rt_real)0.5) - (rt_real)0.5;
    return rt_at_most(rt_at_least(place, 0), (rt_real)(size - 1));
}

/* `first` is the offset of the mask, whose rows and columns are its dimensions from `dim` on. */
RT_FN rt_real sample_mask(const rt_view *masks, rt_i64 first, int dim, taps y, taps x)
{
    if (is_empty(y) || is_empty(x))
        return 0;
    const rt_i64 upper = first + y.low * masks->stride[dim],
                 lower = first + y.high * masks->stride[dim];
    const rt_i64 left = x.low * masks->stride[dim + 1], right = x.high * masks->stride[dim + 1];
    const rt_i64 places[4] = {upper + left, upper + right, lower + left, lower + right};
    rt_real at[4];
    if (masks->type == RT_TYPE) {
        RT_UNROLL
        for (int i = 0; i < 4; i++)
            at[i] = ((const rt_real *)masks->data)[places[i]];
    } else {
        RT_UNROLL
        for (int i = 0; i < 4; i++)
            at[i] = rt_load_number(masks, places[i]);
    }
    return rt_mul(y.of_low, rt_mul(x.of_low, at[0]) + rt_mul(x.of_high, at[1])) +
           rt_mul(y.of_high, rt_mul(x.of_low, at[2]) + rt_mul(x.of_high, at[3]));
}

#endif
