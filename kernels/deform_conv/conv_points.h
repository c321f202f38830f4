/* Where deformable convolution samples, for GPU and host. */
#ifndef CONV_POINTS_H
#define CONV_POINTS_H

#include "kernels/common/point.h"
#include "kernels/deform_conv/deform_conv_params.h"

typedef struct conv_pixel {
    int image, row, column;
} conv_pixel;

RT_FN rt_i64 pixel_offset(const rt_view *view, conv_pixel pixel, int channel)
{
    return rt_offset(view, pixel.image, channel, pixel.row, pixel.column);
}

/* A slot is a tap of an offset group: a channel of the mask. */
RT_FN rt_point point_of(const conv_params *p, conv_pixel pixel, int slot)
{
    int rest = slot;
    rest = rt_take_small_digit(&rest, p->taps);
    const int tap_column = rt_take_small_digit(&rest, p->kernel_width), tap_row = rest;
    const int y0 = pixel.row * p->stride[RT_Y] - p->padding[RT_Y] + tap_row * p->dilation[RT_Y];
    const int x0 =
        pixel.column * p->stride[RT_X] - p->padding[RT_X] + tap_column * p->dilation[RT_X];
    const rt_real y =
        (rt_real)y0 + rt_load_real(&p->offset, pixel_offset(&p->offset, pixel, 2 * slot));
    const rt_real x =
        (rt_real)x0 + rt_load_real(&p->offset, pixel_offset(&p->offset, pixel, 2 * slot + 1));
    rt_point point = {
        0, 0, 0, p->mask.data ? rt_load_real(&p->mask, pixel_offset(&p->mask, pixel, slot)) : 1};

    const int *shape = p->input.tensor.shape;
    if (!rt_reaches_map(y, shape[2]) || !rt_reaches_map(x, shape[3]) ||
        (p->is_flat_at_edge && (y == -1 || x == -1)))
        return point;
    point.index = (int)rt_packed_place(&p->input, pixel.image, (int)rt_floor(y), (int)rt_floor(x));
    point.down = y - rt_floor(y);
    point.right = x - rt_floor(x);
    return point;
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
