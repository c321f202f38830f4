/* Pasting masks. A block takes a band of an image's rows, and a thread a column of it. */
#include "kernels/generated/paste_masks.h"

#include "kernels/base/steps.h"
#include "kernels/masks/mask_taps.h"
#include "kernels/parts/box.h"

enum { BAND = 16 }; /* as op.py has it */

/* A box along one axis. */
typedef struct extent {
    rt_real low, high;
    int mask_size, image_size, placement;
} extent;

RT_FN rt_real toward_zero(rt_real value)
{
    return value < 0 ? rt_ceil(value) : rt_floor(value);
}

RT_FN extent extent_of(const paste_masks_call *p, rt_i64 mask, int axis)
{
    const int is_y = axis == RT_Y;
    extent own = {0, 0, is_y ? p->h : p->w, is_y ? p->height : p->width, RTDET_PLACE_CROPPED};
    own.high = (rt_real)own.image_size;
    if (p->boxes.view.data) {
        const rt_view *boxes = &p->boxes.view;
        own.low = rt_load_coordinate(boxes, rt_offset(boxes, mask, is_y, 0, 0));
        own.high = rt_load_coordinate(boxes, rt_offset(boxes, mask, is_y + 2, 0, 0));
        own.placement = p->placement;
    }
    if (own.placement == RTDET_PLACE_ON_PIXELS) {
        /* The box grows by the frame. torchvision takes the mask's width for both axes. */
        const rt_real growth = (rt_real)((p->w + 2.0) / rt_max(p->w, 1));
        const rt_real half = rt_mul((own.high - own.low) / 2, growth),
                      centre = (own.high + own.low) / 2;
        own.low = toward_zero(centre - half);
        own.high = toward_zero(centre + half) + 1;
    }
    return own;
}

RT_FN taps taps_of(const extent *own, int pixel)
{
    const rt_real at = (rt_real)pixel, length = own->high - own->low;
    rt_real place = -1;
    if (!rt_is_finite(length))
        return taps_at(place, 0);
    if (own->placement == RTDET_PLACE_EXACTLY)
        place =
            rt_mul((at + (rt_real)0.5 - own->low) / length, (rt_real)own->mask_size) - (rt_real)0.5;
    else if (at >= own->low && at < own->high)
        place = own->placement == RTDET_PLACE_CROPPED
                    ? resized_place(at, (rt_real)own->image_size, own->mask_size)
                    : resized_place(at - own->low, length, own->mask_size + 2) - 1;
    return taps_at(place, own->mask_size);
}

RT_FN void store_pixel(const paste_masks_call *p, rt_i64 at, rt_real value, int is_inside)
{
    if (p->use_threshold)
        ((char *)p->images.view.data)[at] = (char)(is_inside && value > (rt_real)p->threshold);
    else
        rt_store_real(&p->images.view, at, value);
}

RT_BLOCK_STEP(paste)
{
    const int top = BAND * rt_split(&item, (p->height + BAND - 1) / BAND);
    const int rows = rt_min(BAND, p->height - top);
    const extent down = extent_of(p, item, RT_Y), across = extent_of(p, item, RT_X);
    RT_SHARED taps row_taps[BAND];
    RT_SHARE (row, rows)
        row_taps[row] = taps_of(&down, top + row);
    rt_block_wait();
    int is_band_empty = 1;
    for (int row = 0; row < rows; row++)
        is_band_empty &= is_empty(row_taps[row]);
    const rt_view *images = &p->images.view;
    const rt_i64 mask = item * p->masks.view.stride[0], band = rt_offset(images, item, top, 0, 0);
    if (is_band_empty) {
        for (int row = 0; row < rows; row++)
            RT_SHARE (column, p->width)
                store_pixel(p, band + rt_offset(images, 0, row, column, 0), 0, 0);
        return;
    }
    RT_SHARE (column, p->width) {
        const taps x = taps_of(&across, column);
        for (int row = 0; row < rows; row++)
            store_pixel(p, band + rt_offset(images, 0, row, column, 0),
                        sample_mask(&p->masks.view, mask, 1, row_taps[row], x),
                        !is_empty(row_taps[row]) && !is_empty(x));
    }
}
