/* Where an RoI's samples lie: every decision of RoIAlign, for GPU and host. The work is bounded
 * by the size of the map, however large the RoI. */
#ifndef ROI_GEOMETRY_H
#define ROI_GEOMETRY_H

#include "kernels/common/sampler.h"
#include "kernels/roi_align/roi_align_params.h"

typedef struct roi_axis {
    rt_real start, bin_size;
    rt_real samples; /* in a bin. Not an int: a wild box has more than one can hold. */
    int map_size;
} roi_axis;

typedef struct roi_geometry {
    roi_axis y, x;
    int image; /* -1 if the RoI has no samples, or is not valid */
} roi_geometry;

RT_FN rt_real roi_field(const roi_align_params *p, rt_i64 roi, int column)
{
    return rt_load_real(&p->rois, roi * p->rois.stride[0] + column * p->rois.stride[1]);
}

/* -1 for a bad index. */
RT_FN int roi_image_of(const roi_align_params *p, rt_i64 roi)
{
    const rt_real index = roi_field(p, roi, 0);
    return index > -1 && index < (rt_real)0x7fff0000 && (int)index < p->images ? (int)index : -1;
}

/* It has no samples if a coordinate is not finite. */
RT_FN roi_axis roi_axis_of(const roi_align_params *p, rt_i64 roi, int which)
{
    const int is_x = which == ROI_X;
    const rt_real from = roi_field(p, roi, is_x ? 1 : 2), to = roi_field(p, roi, is_x ? 3 : 4);
    const int bins = is_x ? p->pooled.size[ROI_X] : p->pooled.size[ROI_Y];
    const rt_real scale = (rt_real)p->scale, shift = (rt_real)p->shift;
    roi_axis axis;
    axis.map_size = is_x ? p->map.size[ROI_X] : p->map.size[ROI_Y];
    axis.start = rt_mul(from, scale) - shift;
    const rt_real extent = rt_mul(to + (rt_real)p->end_offset, scale) - shift - axis.start;
    axis.bin_size = rt_greater(extent, (rt_real)p->least_extent) / (rt_real)bins;
    axis.samples = p->sampling_ratio > 0 ? (rt_real)p->sampling_ratio : rt_ceil(axis.bin_size);
    if (!rt_is_finite(extent) || axis.map_size == 0)
        axis.samples = 0;
    return axis;
}

RT_FN roi_geometry roi_geometry_of(const roi_align_params *p, rt_i64 roi)
{
    roi_geometry geometry = {roi_axis_of(p, roi, ROI_Y), roi_axis_of(p, roi, ROI_X),
                             roi_image_of(p, roi)};
    if (!(geometry.y.samples > 0 && geometry.x.samples > 0))
        geometry.image = -1;
    return geometry;
}

RT_FN rt_real roi_bin_start(roi_axis axis, int bin)
{
    return axis.start + rt_mul((rt_real)bin, axis.bin_size);
}

RT_FN rt_real roi_sample_position(roi_axis axis, int bin, rt_real sample)
{
    return roi_bin_start(axis, bin) + rt_mul(sample + (rt_real)0.5, axis.bin_size) / axis.samples;
}

typedef struct roi_samples {
    rt_real first;
    int count;
} roi_samples;

/* The samples of a bin that can reach `pixels` pixels from `first_pixel` on, and at least one more
 * on each side that has any. */
RT_FN roi_samples roi_samples_near(roi_axis axis, int bin, int first_pixel, int pixels)
{
    roi_samples near = {0, 0};
    /* An adaptive bin of several samples has them over half a pixel apart. */
    if (axis.samples <= 8 || rt_abs(axis.bin_size) < axis.samples * (rt_real)0.25) {
        near.count = (int)axis.samples;
        return near;
    }
    const rt_real density = axis.samples / axis.bin_size, origin = roi_bin_start(axis, bin);
    const rt_real a = rt_mul((rt_real)(first_pixel - 1) - origin, density);
    const rt_real b = rt_mul((rt_real)(first_pixel + pixels) - origin, density);
    near.first = rt_greater(rt_floor(rt_lesser(a, b)) - 2, 0);
    const rt_real end = rt_lesser(rt_ceil(rt_greater(a, b)) + 2, axis.samples);
    if (end > near.first)
        near.count = (int)rt_lesser(end - near.first, (rt_real)(4 * pixels + 16));
    return near;
}

typedef struct roi_range {
    int first, count;
} roi_range;

/* The pixels that some adjacent bins read. */
RT_FN roi_range roi_pixels_of(roi_axis axis, int first_bin, int bins)
{
    const rt_real a = roi_sample_position(axis, first_bin, 0);
    const rt_real b = roi_sample_position(axis, first_bin + bins - 1, axis.samples - 1);
    const rt_real low = rt_lesser(a, b), high = rt_greater(a, b);
    roi_range pixels = {0, 0};
    if (high >= -1 && low <= (rt_real)axis.map_size) {
        pixels.first = rt_clamped_taps(low, axis.map_size).low;
        pixels.count = rt_clamped_taps(high, axis.map_size).high - pixels.first + 1;
    }
    return pixels;
}

/* Average pooling is separable: a bin's weight for a pixel is the product of one weight for each
 * axis. Writes the weights of one bin for the given pixels. */
RT_FN void roi_bin_weights(roi_axis axis, int bin, roi_range pixels, rt_real *weights)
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

RT_FN rt_i64 roi_offset(const rt_view *view, rt_i64 item, int channel, int row, int column)
{
    return item * view->stride[0] + channel * view->stride[1] + row * view->stride[2] +
           column * view->stride[3];
}

RT_FN rt_scalar *roi_element(const roi_planes *planes, rt_i64 item, int channel, int row,
                             int column)
{
    return (rt_scalar *)planes->view.data + roi_offset(&planes->view, item, channel, row, column);
}

#endif
