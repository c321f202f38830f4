// The table of points, and what they sample.
#ifndef CONV_POINTS_CUH
#define CONV_POINTS_CUH

#include "kernels/base/vector.cuh"
#include "kernels/deformable/deform_conv/conv_points.h"

RT_FN conv_pixel pixel_at(const conv_params &p, int number)
{
    int image = number, strip = rt_take_small_digit(&image, p.image_pixels);
    int row = rt_take_small_digit(&strip, p.strip_pixels);
    const int left = strip * p.strip_width.value;
    const bool is_whole = left + p.strip_width.value <= p.output.tensor.shape[3];
    const int column =
        left + rt_take_small_digit(&row, is_whole ? p.strip_width : p.last_strip_width);
    return {image, row, column};
}

RT_FN rt_point &point_at(const conv_params &p, int slot, int pixel)
{
    return ((rt_point *)p.points)[slot * p.pixels + pixel];
}

RT_KERNEL(locate, CONV_THREADS, 4, const conv_params p)
{
    rt_i64 slot = rt_thread_index();
    const int pixel = rt_take_digit(&slot, p.pixel_radix);
    if (slot < p.offset_groups * p.taps.value)
        point_at(p, (int)slot, pixel) = point_of(&p, pixel_at(p, pixel), (int)slot);
    if (rt_thread_index() < CONV_ROWS)
        point_at(p, p.offset_groups * p.taps.value, (int)rt_thread_index()) = {};
}

RT_FN int input_vectors(const conv_params &p)
{
    return (rt_u32)p.input.channels / RT_VECTOR;
}

// Of a group, in a row of the packed weight.
RT_FN int vectors_per_tap(const conv_params &p)
{
    return (rt_u32)p.weight.channels / RT_VECTOR;
}

// One vector of each of a point's pixels.
struct corners {
    rt_vector at[4];
};

RT_FN corners load_corners(const conv_params &p, int place, int vector)
{
    const rt_vector *first = (const rt_vector *)p.input.packed + vector;
    const int below = place + p.input.columns.value,
              pixel_bytes = input_vectors(p) * (int)sizeof(rt_vector);
    const auto at = [&](int pixel) {
        return *(const rt_vector *)((const char *)first + (rt_i64)pixel * pixel_bytes);
    };
    return {{at(place), at(place + 1), at(below), at(below + 1)}};
}

RT_FN rt_vector blend(const corners &pixels, rt_point point)
{
    rt_reals sums = {};
    RT_UNROLL
    for (int corner = 0; corner < 4; corner++)
        rt_add_scaled(sums, rt_corner_weight(point, corner), rt_widen_vector(pixels.at[corner]));
    return rt_narrow_vector(sums);
}

#endif
