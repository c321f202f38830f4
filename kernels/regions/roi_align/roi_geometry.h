/* Where an RoI's samples lie: every decision of RoIAlign, for GPU and host. */
#ifndef ROI_GEOMETRY_H
#define ROI_GEOMETRY_H

#include "kernels/regions/roi_align/roi_align_params.h"
#include "kernels/regions/roi_axis.h"

typedef struct roi_geometry {
    roi_axis y, x;
    int image; /* -1 if the RoI has no samples, or is not valid */
} roi_geometry;

RT_FN roi_axis roi_axis_of(const roi_align_params *p, rt_i64 roi, int which)
{
    const int is_x = which == RT_X;
    const rt_real from = roi_corner(&p->rois, roi, which, 0),
                  to = roi_corner(&p->rois, roi, which, 1);
    const rt_real scale = (rt_real)p->scale, shift = (rt_real)p->shift;
    const rt_real start = rt_mul(from, scale) - shift;
    return roi_make_axis(start, rt_mul(to + (rt_real)p->end_offset, scale) - shift - start,
                         (rt_real)p->least_extent,
                         is_x ? p->pooled.size[RT_X] : p->pooled.size[RT_Y], p->sampling_ratio,
                         is_x ? p->map.size[RT_X] : p->map.size[RT_Y]);
}

RT_FN int roi_is_elsewhere(const roi_align_params *p, rt_i64 roi)
{
    return p->is_one_level && ((const rt_real *)p->rois.data)[roi * 5] == ROI_ELSEWHERE;
}

RT_FN roi_geometry roi_geometry_of(const roi_align_params *p, rt_i64 roi)
{
    roi_geometry geometry = {roi_axis_of(p, roi, RT_Y), roi_axis_of(p, roi, RT_X),
                             roi_image(&p->rois, roi, p->images)};
    if (!(geometry.y.samples > 0 && geometry.x.samples > 0))
        geometry.image = -1;
    return geometry;
}

/* The pixels that some adjacent bins read. */
RT_FN rt_range roi_pixels_of(roi_axis axis, int first_bin, int bins)
{
    const rt_real a = roi_sample_position(axis, first_bin, 0);
    const rt_real b = roi_sample_position(axis, first_bin + bins - 1, axis.samples - 1);
    const rt_real low = rt_lesser(a, b), high = rt_greater(a, b);
    rt_range pixels = {0, 0};
    if (high >= -1 && low <= (rt_real)axis.map_size) {
        pixels.first = rt_clamped_taps(low, axis.map_size).low;
        pixels.count = rt_clamped_taps(high, axis.map_size).high - pixels.first + 1;
    }
    return pixels;
}

/* Average pooling is separable: a bin's weight for a pixel is the product of one weight for each
 * axis. Writes the weights of one bin for the given pixels. */
RT_FN void roi_bin_weights(roi_axis axis, int bin, rt_range pixels, rt_real *weights)
{
    for (int i = 0; i < pixels.count; i++)
        weights[i] = 0;
    const roi_samples near = roi_samples_near(axis, bin, pixels.first, pixels.count);
    const rt_real share = 1 / axis.samples;
    RT_NO_UNROLL
    for (int i = 0; i < near.count; i++) {
        const rt_real position = roi_sample_position(axis, bin, near.first + (rt_real)i);
        if (!rt_is_on_map(position, axis.map_size))
            continue;
        const rt_taps taps = rt_clamped_taps(position, axis.map_size);
        if ((unsigned)(taps.low - pixels.first) < (unsigned)pixels.count)
            weights[taps.low - pixels.first] += taps.low_weight * share;
        if ((unsigned)(taps.high - pixels.first) < (unsigned)pixels.count)
            weights[taps.high - pixels.first] += taps.high_weight * share;
    }
}

RT_FN rt_scalar *roi_element(const roi_planes *planes, rt_i64 item, int channel, int row,
                             int column)
{
    return (rt_scalar *)planes->view.data + rt_offset(&planes->view, item, channel, row, column);
}

#endif
