/* Where deformable convolution samples, for GPU and host. */
#ifndef CONV_POINTS_H
#define CONV_POINTS_H

#include "kernels/deformable/deform_conv/deform_conv_params.h"
#include "kernels/parts/point.h"

typedef struct conv_pixel {
    int image, row, column;
} conv_pixel;

RT_FN rt_i64 pixel_offset(const rt_view *view, conv_pixel pixel, int channel)
{
    return rt_offset(view, pixel.image, channel, pixel.row, pixel.column);
}

RT_FN rt_real bias_of(const conv_params *p, int channel)
{
    return p->bias.data ? rt_load_real(&p->bias, channel * p->bias.stride[0]) : 0;
}

/* A point before it is placed in the packed input. Its upper left pixel may be off the map. */
typedef struct conv_sample {
    int reaches_map, top, left;
    rt_point point;
} conv_sample;

/* A slot is a tap of an offset group: a channel of the mask. */
RT_FN conv_sample place_sample(const conv_params *p, conv_pixel pixel, int slot, rt_real down,
                               rt_real right, rt_real scale)
{
    int rest = slot;
    rest = rt_take_small_digit(&rest, p->taps);
    const int tap_column = rt_take_small_digit(&rest, p->kernel_width), tap_row = rest;
    const int y0 = pixel.row * p->stride[RT_Y] - p->padding[RT_Y] + tap_row * p->dilation[RT_Y];
    const int x0 =
        pixel.column * p->stride[RT_X] - p->padding[RT_X] + tap_column * p->dilation[RT_X];
    const rt_real y = (rt_real)y0 + down, x = (rt_real)x0 + right;
    conv_sample sample = {0, 0, 0, {0, 0, 0, scale}};

    const int *shape = p->input.tensor.shape;
    if (!rt_reaches_map(y, shape[2]) || !rt_reaches_map(x, shape[3]) ||
        (p->is_flat_at_edge && (y == -1 || x == -1)))
        return sample;
    sample.reaches_map = 1;
    sample.top = (int)rt_floor(y);
    sample.left = (int)rt_floor(x);
    sample.point.down = y - rt_floor(y);
    sample.point.right = x - rt_floor(x);
    return sample;
}

RT_FN conv_sample sample_of(const conv_params *p, conv_pixel pixel, int slot)
{
    const rt_real down = rt_load_real(&p->offset, pixel_offset(&p->offset, pixel, 2 * slot));
    const rt_real right = rt_load_real(&p->offset, pixel_offset(&p->offset, pixel, 2 * slot + 1));
    const rt_real scale =
        p->mask.data ? rt_load_real(&p->mask, pixel_offset(&p->mask, pixel, slot)) : 1;
    return place_sample(p, pixel, slot, down, right, scale);
}

RT_FN rt_point point_of(const conv_params *p, conv_pixel pixel, int slot)
{
    conv_sample sample = sample_of(p, pixel, slot);
    if (sample.reaches_map)
        sample.point.index = (int)rt_packed_place(&p->input, pixel.image, sample.top, sample.left);
    return sample.point;
}

RT_FN void store_point_gradient(const conv_params *p, conv_pixel pixel, int slot,
                                rt_point_gradient gradient)
{
    if (p->grad_offset.data) {
        rt_store_real(&p->grad_offset, pixel_offset(&p->grad_offset, pixel, 2 * slot),
                      gradient.by_y);
        rt_store_real(&p->grad_offset, pixel_offset(&p->grad_offset, pixel, 2 * slot + 1),
                      gradient.by_x);
    }
    if (p->grad_mask.data)
        rt_store_real(&p->grad_mask, pixel_offset(&p->grad_mask, pixel, slot), gradient.by_scale);
}

#endif
