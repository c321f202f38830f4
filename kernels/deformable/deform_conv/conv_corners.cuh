// Reads a sample's pixels from the input where it lies, with no packed copy.
#ifndef CONV_CORNERS_CUH
#define CONV_CORNERS_CUH

#include "kernels/base/device.cuh"
#include "kernels/deformable/deform_conv/conv_points.h"

RT_FN bool has_corner(const conv_params &p, const conv_sample &sample, int corner)
{
    const int *shape = p.input.tensor.shape;
    return sample.reaches_map && (corner / 2 ? sample.top + 1 < shape[2] : sample.top >= 0) &&
           (corner % 2 ? sample.left + 1 < shape[3] : sample.left >= 0);
}

RT_FN rt_i64 corner_offset(const rt_view &view, int corner)
{
    return corner / 2 * view.stride[2] + corner % 2 * view.stride[3];
}

struct corner_values {
    rt_real at[4];
};

// `at` is the offset of the upper left pixel, in one channel.
RT_FN corner_values read_corners(const conv_params &p, const conv_sample &sample, rt_i64 at)
{
    const rt_view &input = p.input.tensor.view;
    corner_values values;
    RT_UNROLL
    for (int corner = 0; corner < 4; corner++) {
        const rt_scalar pixel =
            has_corner(p, sample, corner)
                ? ((const rt_scalar *)input.data)[at + corner_offset(input, corner)]
                : 0;
        values.at[corner] = rt_widen(pixel);
    }
    return values;
}

RT_FN rt_real blend_corners(rt_point point, const corner_values &values)
{
    rt_real sum = 0;
    RT_UNROLL
    for (int corner = 0; corner < 4; corner++)
        sum += rt_corner_weight(point, corner) * values.at[corner];
    return sum;
}

#endif
