/* Packed copies of tensors, in the workspace.
 *
 * A kernel whose lanes take adjacent channels wants them adjacent in memory. The packed copy of a
 * tensor [items, channels, rows, columns] is dense, with the channels last. It may also have:
 *
 * - a frame of zero pixels, so that a bilinear sample needs no bounds test. Neighbouring rows and
 *   items share it, and the 2 x 2 pixels from place 0 on are all zero.
 * - zeros after each segment of the channels, so that no vector spans two segments. */
#ifndef RT_PACKING_H
#define RT_PACKING_H

#include "kernels/base/radix.h"

/* A block moves a tile of places and channels through shared memory. */
#define RT_TILE_THREADS 256
#define RT_TILE_PLACES 64
#define RT_TILE_CHANNELS(type) ((type) == RT_F64 ? 64 : 128)

typedef struct rt_packing {
    rt_tensor tensor;
    void *packed;
    int frame; /* 0 or 1 */
    int segment;
    /* Of the packed copy. */
    rt_radix padded_segment, rows, columns;
    int channels;
    rt_i64 places;
} rt_packing;

/* `row` and `column` may lie in the frame. */
RT_FN rt_i64 rt_packed_place(const rt_packing *p, rt_i64 item, int row, int column)
{
    return (item * p->rows.value + row + 2 * p->frame) * p->columns.value + column + p->frame;
}

/* Each `segment` channels are padded to a multiple of `alignment`. */
RT_FN rt_packing rt_plan_padded_packing(rt_tensor tensor, int frame, int segment, int alignment)
{
    const int *shape = tensor.shape;
    const int padded = (int)rt_round_up(segment, alignment);
    const rt_packing packing = {
        tensor,
        0,
        frame,
        segment,
        rt_make_radix(padded),
        rt_make_radix(shape[2] + frame),
        rt_make_radix(shape[3] + frame),
        segment ? shape[1] / segment * padded : 0,
        ((rt_i64)shape[0] * (shape[2] + frame) + 2 * frame) * (shape[3] + frame) + frame};
    return packing;
}

RT_FN rt_packing rt_plan_packing(rt_tensor tensor)
{
    return rt_plan_padded_packing(tensor, 0, tensor.shape[1], 1);
}

RT_FN rt_i64 rt_packed_elements(const rt_packing *p)
{
    return p->places * p->channels;
}

/* A copy that has no frame and one segment, as a view. */
RT_FN rt_view rt_packed_view(const rt_packing *p)
{
    const rt_i64 row = (rt_i64)p->columns.value * p->channels;
    const rt_view view = {
        p->packed, {p->rows.value * row, 1, row, p->channels}, p->tensor.view.type};
    return view;
}

/* Where a place or a channel of the packed copy lies in the tensor. An element lies at the sum of
 * the two, unless that is RT_NOWHERE / 2 or more. */
#define RT_NOWHERE (1ll << 61)

RT_FN rt_i64 rt_place_offset(const rt_packing *p, rt_i64 place)
{
    if (place >= p->places)
        return RT_NOWHERE;
    const int column = rt_take_digit(&place, p->columns) - p->frame;
    place -= p->frame;
    if (place < 0 || column < 0)
        return RT_NOWHERE;
    const int row = rt_take_digit(&place, p->rows) - p->frame;
    if (row < 0 || place >= p->tensor.shape[0])
        return RT_NOWHERE;
    return rt_offset(&p->tensor.view, place, 0, row, column);
}

RT_FN rt_i64 rt_channel_offset(const rt_packing *p, rt_i64 channel)
{
    if (channel >= p->channels)
        return RT_NOWHERE;
    const int within = rt_take_digit(&channel, p->padded_segment);
    return within < p->segment ? (channel * p->segment + within) * p->tensor.view.stride[1]
                               : RT_NOWHERE;
}

RT_FN int rt_is_somewhere(rt_i64 offset)
{
    return (int)(offset >> 32) < (int)(RT_NOWHERE / 2 >> 32); /* one comparison on a GPU */
}

#endif
