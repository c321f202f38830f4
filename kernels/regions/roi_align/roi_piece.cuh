// A piece: up to ROI_PIECE x ROI_PIECE bins of one RoI. Half a warp has a lane for each bin of an
// axis.
#ifndef ROI_PIECE_CUH
#define ROI_PIECE_CUH

#include "kernels/base/device.cuh"
#include "kernels/regions/roi_align/roi_geometry.h"

static_assert(2 * ROI_PIECE == RT_WARP, "a warp plans both axes of a piece");

struct roi_piece {
    int roi;
    rt_range rows, columns; // of bins
};

RT_FN rt_range bins_of_piece(const roi_align_params &p, int axis, int place)
{
    const int first = place * p.piece_bins[axis];
    return {first, rt_min(p.pooled.size[axis] - first, p.piece_bins[axis])};
}

RT_FN roi_piece piece_at(const roi_align_params &p, int index)
{
    const int per_roi = p.pieces[RT_Y] * p.pieces[RT_X];
    if (per_roi == 1)
        return {index, {0, p.pooled.size[RT_Y]}, {0, p.pooled.size[RT_X]}};
    const int place = index % per_roi;
    return {index / per_roi, bins_of_piece(p, RT_Y, place / p.pieces[RT_X]),
            bins_of_piece(p, RT_X, place % p.pieces[RT_X])};
}

RT_FN rt_range range_of_bits(rt_u32 bits)
{
    return {rt_max(rt_lowest_bit(bits), 0), rt_bit_span(bits)};
}

// A lane's share when a warp plans a piece.
struct planning_lane {
    int axis_index; // RT_Y or RT_X
    int place;      // among the axis's lanes
    roi_axis axis;
    rt_range bins;
};

RT_FN planning_lane plan_share(const roi_align_params &p, roi_piece piece)
{
    const bool is_x = rt_lane() >= ROI_PIECE;
    const int axis = is_x ? RT_X : RT_Y;
    return {axis, rt_lane() % ROI_PIECE, roi_axis_of(&p, piece.roi, axis),
            is_x ? piece.columns : piece.rows};
}

// Unsigned indices make for cheaper products with 64-bit strides.
RT_FN rt_i64 offset_within(const roi_planes &planes, rt_u32 channel, rt_u32 row, rt_u32 column)
{
    const rt_i64 *stride = planes.view.stride;
    return channel * stride[1] + row * stride[2] + column * stride[3];
}

// Work items pair a group of channels with a cell. Neighbouring threads take whichever of the two
// lies closer together in memory.
struct item_order {
    bool groups_first;
    rt_divisor inner;
};

struct work_item {
    int group, cell;
};

RT_FN item_order order_for(bool groups_first, int groups, int cells)
{
    return {groups_first, rt_make_divisor(groups_first ? groups : cells)};
}

RT_FN work_item item_at(item_order order, int index)
{
    const rt_division split = rt_divide(index, order.inner);
    return order.groups_first ? work_item{split.remainder, split.quotient}
                              : work_item{split.quotient, split.remainder};
}

#endif
