/* An RoI's fields, and the samples along one of its axes, as RoIAlign lays them out. The work is
 * bounded by the size of the map, however large the RoI. */
#ifndef RT_ROI_AXIS_H
#define RT_ROI_AXIS_H

#include "kernels/parts/sampler.h"

RT_FN rt_real roi_field(const rt_view *rois, rt_i64 roi, int column)
{
    return rt_load_number(rois, roi * rois->stride[0] + column * rois->stride[1]);
}

/* Of an RoI (image index, x1, y1, x2, y2): the corner at the start (0) or the end (1) of an axis.
 */
RT_FN rt_real roi_corner(const rt_view *rois, rt_i64 roi, int axis, int end)
{
    return roi_field(rois, roi, (axis == RT_X ? 1 : 2) + 2 * end);
}

/* -1 for a bad index. */
RT_FN int roi_image(const rt_view *rois, rt_i64 roi, int images)
{
    const rt_real index = roi_field(rois, roi, 0);
    return index > -1 && index < (rt_real)0x7fff0000 && (int)index < images ? (int)index : -1;
}

typedef struct roi_axis {
    rt_real start, bin_size;
    rt_real samples; /* in a bin. Not an int: a wild box has more than one can hold. */
    int map_size;
} roi_axis;

/* It has no samples if the extent is not finite. */
RT_FN roi_axis roi_make_axis(rt_real start, rt_real extent, rt_real least_extent, int bins,
                             int sampling_ratio, int map_size)
{
    roi_axis axis;
    axis.map_size = map_size;
    axis.start = start;
    axis.bin_size = rt_greater(extent, least_extent) / (rt_real)bins;
    axis.samples = sampling_ratio > 0 ? (rt_real)sampling_ratio : rt_ceil(axis.bin_size);
    if (!rt_is_finite(extent) || map_size == 0)
        axis.samples = 0;
    return axis;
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

#endif
