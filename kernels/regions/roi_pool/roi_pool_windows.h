/* Which pixels a bin covers, and which of them wins: every decision of RoIPool, for GPU and host.
 */
#ifndef ROI_POOL_WINDOWS_H
#define ROI_POOL_WINDOWS_H

#include "kernels/regions/roi_axis.h"
#include "kernels/regions/roi_pool/roi_pool_params.h"

/* The pixels of some adjacent bins along an axis. There are none if a corner is not finite. */
RT_FN rt_range window_of(const roi_pool_params *p, rt_i64 roi, int axis, int first_bin, int bins)
{
    const rt_real scale = (rt_real)p->scale, size = (rt_real)p->map.shape[2 + axis];
    const rt_real from = rt_mul(roi_corner(&p->rois, roi, axis, 0), scale);
    const rt_real to =
        rt_mul(roi_corner(&p->rois, roi, axis, 1) + (p->is_rounded ? 0.0f : 1.0f), scale);
    const rt_real start = p->is_rounded ? rt_round(from) : from;
    const rt_real extent = p->is_rounded ? rt_greater(rt_round(to) - start + 1, 1) : to - from;
    rt_range window = {0, 0};
    if (!rt_is_finite(to - from) || !(extent > 0))
        return window;

    const rt_real bin_size = extent / (rt_real)p->pooled.tensor.shape[2 + axis];
    const rt_real before = rt_mul((rt_real)first_bin, bin_size);
    const rt_real through = rt_mul((rt_real)(first_bin + bins), bin_size);
    const rt_real low = p->is_rounded ? rt_floor(before) + start : rt_floor(before + start);
    const rt_real high = p->is_rounded ? rt_ceil(through) + start : rt_ceil(through + start);
    window.first = (int)rt_lesser(rt_greater(low, 0), size);
    window.count = (int)rt_lesser(rt_greater(high, 0), size) - window.first;
    return window;
}

typedef struct maximum {
    rt_real value;
    int pixel;
} maximum;

RT_FN maximum no_maximum(void)
{
    const maximum none = {-rt_bits_float(0x7f800000), -1};
    return none;
}

/* Pixels compete from the last to the first. So the first of equals wins, and NaN never does. */
RT_FN void compete(maximum *best, rt_real value, int pixel)
{
    best->pixel = value >= best->value ? pixel : best->pixel;
    best->value = value >= best->value ? value : best->value;
}

RT_FN rt_real pooled_value(maximum best)
{
    return best.pixel < 0 ? 0 : best.value;
}

#endif
