/* Max pooling of one bin of a group of channels, sample by sample. */
#ifndef ROI_MAX_H
#define ROI_MAX_H

#include "kernels/regions/roi_align/roi_geometry.h"

#define ROI_NO_ARGMAX (-2)

/* A kernel repeats a channel to fill its group, so that no branch parts its loads. */
#ifdef __cplusplus
#define ROI_CHANNELS_TO_READ(channels) ROI_GROUP
#else
#define ROI_CHANNELS_TO_READ(channels) rt_min(channels, ROI_GROUP)
#endif

/* Unfused, because max pooling decides on it. A pixel of weight 0 stays out even if it is NaN. */
RT_FN rt_real roi_weigh(rt_real weight, rt_scalar pixel)
{
    return rt_mul(weight, weight != 0 ? rt_widen(pixel) : 0);
}

RT_FN rt_real roi_interpolate(const rt_scalar *plane, const rt_i64 *stride, rt_taps y, rt_taps x)
{
    const rt_scalar *low = plane + y.low * stride[2], *high = plane + y.high * stride[2];
    const rt_i64 left = x.low * stride[3], right = x.high * stride[3];
    return roi_weigh(rt_mul(y.low_weight, x.low_weight), low[left]) +
           roi_weigh(rt_mul(y.low_weight, x.high_weight), low[right]) +
           roi_weigh(rt_mul(y.high_weight, x.low_weight), high[left]) +
           roi_weigh(rt_mul(y.high_weight, x.high_weight), high[right]);
}

typedef struct roi_bin_result {
    rt_real value[ROI_GROUP];
    rt_real y[ROI_GROUP], x[ROI_GROUP]; /* of the maximum */
} roi_bin_result;

RT_FN void roi_take_sample(const roi_align_params *p, const rt_scalar *planes, int channels,
                           rt_real y, rt_real x, int is_first, roi_bin_result *result)
{
    const int is_on_map = rt_is_on_map(y, p->map.size[RT_Y]) && rt_is_on_map(x, p->map.size[RT_X]);
    const rt_taps rows = rt_clamped_taps(is_on_map ? y : 0, p->map.size[RT_Y]);
    const rt_taps columns = rt_clamped_taps(is_on_map ? x : 0, p->map.size[RT_X]);
    const rt_i64 *stride = p->map.view.stride;
    rt_real values[ROI_GROUP] = {0};
    if (is_on_map) {
        RT_UNROLL
        for (int c = 0; c < ROI_CHANNELS_TO_READ(channels); c++)
            values[c] =
                roi_interpolate(planes + (c < channels ? c * stride[1] : 0), stride, rows, columns);
    }
    RT_UNROLL
    for (int c = 0; c < ROI_GROUP; c++) {
        const rt_real best = result->value[c];
        if (is_first || (!(values[c] <= best) && best == best)) { /* the first NaN wins */
            result->value[c] = values[c];
            result->y[c] = is_on_map ? y : ROI_NO_ARGMAX;
            result->x[c] = is_on_map ? x : ROI_NO_ARGMAX;
        }
    }
}

RT_FN void roi_sample_bin(const roi_align_params *p, roi_geometry geometry, int channel, int row,
                          int column, roi_bin_result *result)
{
    const int channels = p->channels - channel;
    const rt_scalar *planes = roi_element(&p->map, geometry.image, channel, 0, 0);
    const roi_samples ys = roi_samples_near(geometry.y, row, 0, geometry.y.map_size);
    const roi_samples xs = roi_samples_near(geometry.x, column, 0, geometry.x.map_size);
    RT_NO_UNROLL
    for (int i = 0; i < ys.count; i++) {
        const rt_real y = roi_sample_position(geometry.y, row, ys.first + (rt_real)i);
        RT_NO_UNROLL
        for (int j = 0; j < xs.count; j++) {
            const rt_real x = roi_sample_position(geometry.x, column, xs.first + (rt_real)j);
            roi_take_sample(p, planes, channels, y, x, i == 0 && j == 0, result);
        }
    }
}

/* Writes the bin and its argmax, in the group of channels from `channel` on. */
RT_FN void roi_pool_max(const roi_align_params *p, roi_geometry geometry, rt_i64 roi, int channel,
                        int row, int column)
{
    roi_bin_result result;
    RT_UNROLL
    for (int c = 0; c < ROI_GROUP; c++) {
        result.value[c] = 0;
        result.y[c] = result.x[c] = ROI_NO_ARGMAX;
    }
    if (geometry.image >= 0)
        roi_sample_bin(p, geometry, channel, row, column, &result);
    RT_UNROLL
    for (int c = 0; c < ROI_GROUP; c++) {
        if (channel + c >= p->channels)
            break;
        *roi_element(&p->pooled, roi, channel + c, row, column) = rt_narrow(result.value[c]);
        if (p->argmax.data) {
            rt_real *argmax =
                (rt_real *)p->argmax.data + rt_offset(&p->argmax, roi, channel + c, row, column);
            argmax[0] = result.y[c];
            argmax[p->argmax.stride[4]] = result.x[c];
        }
    }
}

#endif
