// A block pools its piece sample by sample.
#ifndef ROI_DIRECT_CUH
#define ROI_DIRECT_CUH

#include "kernels/roi_align/roi_direct.h"
#include "kernels/roi_align/roi_piece.cuh"

// Calls work(first channel, channels) for each of the block's shares of the channels.
template <typename Work> RT_FN void for_block_channels(const roi_align_params &p, Work work)
{
    for (int share = blockIdx.y; share < p.shares.count; share += gridDim.y) {
        const int large_before = rt_min(share, p.shares.large_count);
        const int first = large_before * p.shares.large + (share - large_before) * p.shares.small;
        const int size = share < p.shares.large_count ? p.shares.large : p.shares.small;
        work(first, rt_min(p.channels - first, size));
    }
}

RT_FN void pool_piece_directly(const roi_align_params &p, roi_piece piece, bool is_max)
{
    const roi_geometry geometry = roi_geometry_of(&p, piece.roi);
    const rt_divisor columns = rt_make_divisor(piece.columns.count);
    const int bins = piece.rows.count * piece.columns.count;
    for_block_channels(p, [&](int channel, int channels) {
        const int groups = (channels + ROI_GROUP - 1) / ROI_GROUP;
        const item_order order = order_for(p.map.view.stride[1] == 1, groups, bins);
        for (int index = threadIdx.x; index < groups * bins; index += ROI_FORWARD_THREADS) {
            const work_item item = item_at(order, index);
            const rt_division bin = rt_divide(item.cell, columns);
            roi_pool_directly(&p, geometry, piece.roi, channel + item.group * ROI_GROUP,
                              piece.rows.first + bin.quotient, piece.columns.first + bin.remainder,
                              is_max);
        }
    });
}

#endif
