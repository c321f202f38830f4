// A block pools its piece sample by sample.
#ifndef ROI_DIRECT_CUH
#define ROI_DIRECT_CUH

#include "kernels/regions/roi_align/roi_piece.cuh"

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

// Calls pool(geometry, channel, row, column) for each of the piece's bins, and each CHANNELS
// channels.
template <int CHANNELS, typename Pool>
RT_FN void for_piece_bins(const roi_align_params &p, roi_piece piece, Pool pool)
{
    const roi_geometry geometry = roi_geometry_of(&p, piece.roi);
    const rt_divisor columns = rt_make_divisor(piece.columns.count);
    const int bins = piece.rows.count * piece.columns.count;
    for_block_channels(p, [&](int channel, int channels) {
        const int groups = (channels + CHANNELS - 1) / CHANNELS;
        const item_order order = order_for(p.map.view.stride[1] == 1, groups, bins);
        for (int index = threadIdx.x; index < groups * bins; index += ROI_FORWARD_THREADS) {
            const work_item item = item_at(order, index);
            const rt_division bin = rt_divide(item.cell, columns);
            pool(geometry, channel + item.group * CHANNELS, piece.rows.first + bin.quotient,
                 piece.columns.first + bin.remainder);
        }
    });
}

RT_FN rt_taps taps_of_sample(roi_axis axis, int bin, roi_samples near, int index)
{
    const rt_real position = roi_sample_position(axis, bin, near.first + (rt_real)index);
    const bool counts = index < near.count && rt_is_on_map(position, axis.map_size);
    rt_taps taps = rt_clamped_taps(counts ? position : 0, axis.map_size);
    if (!counts)
        taps.low_weight = taps.high_weight = 0;
    return taps;
}

// A pixel of weight 0 is read, so that no branch parts the loads, but stays out even if it is NaN.
template <int CHANNELS>
RT_FN void add_sample(const rt_scalar *const (&planes)[CHANNELS], const rt_i64 *stride, rt_taps y,
                      rt_taps x, rt_real (&sums)[CHANNELS])
{
    RT_UNROLL
    for (int corner = 0; corner < 4; corner++) {
        const rt_real weight = (corner / 2 ? y.high_weight : y.low_weight) *
                               (corner % 2 ? x.high_weight : x.low_weight);
        const rt_i64 at = (rt_u32)(corner / 2 ? y.high : y.low) * stride[2] +
                          (rt_u32)(corner % 2 ? x.high : x.low) * stride[3];
        RT_UNROLL
        for (int c = 0; c < CHANNELS; c++) {
            const rt_real with_pixel = sums[c] + weight * rt_widen(planes[c][at]);
            sums[c] = weight != 0 ? with_pixel : sums[c];
        }
    }
}

// It takes SIDE x SIDE samples at a time; SIDE is 1 or 2.
template <int CHANNELS, int SIDE>
RT_FN void add_bin_samples(const roi_align_params &p, roi_geometry geometry, int channel, int row,
                           int column, rt_real (&sums)[CHANNELS])
{
    const roi_samples ys = roi_samples_near(geometry.y, row, 0, geometry.y.map_size);
    const roi_samples xs = roi_samples_near(geometry.x, column, 0, geometry.x.map_size);
    const rt_scalar *planes[CHANNELS];
    RT_UNROLL
    for (int c = 0; c < CHANNELS; c++)
        planes[c] = roi_element(&p.map, geometry.image,
                                c ? rt_min(channel + c, p.channels - 1) : channel, 0, 0);
    RT_NO_UNROLL
    for (int i = 0; i < ys.count; i += SIDE) {
        const rt_taps y[] = {taps_of_sample(geometry.y, row, ys, i),
                             taps_of_sample(geometry.y, row, ys, i + 1)};
        RT_NO_UNROLL
        for (int j = 0; j < xs.count; j += SIDE) {
            const rt_taps x[] = {taps_of_sample(geometry.x, column, xs, j),
                                 taps_of_sample(geometry.x, column, xs, j + 1)};
            RT_UNROLL
            for (int k = 0; k < SIDE * SIDE; k++)
                add_sample(planes, p.map.view.stride, y[k / 2], x[k % 2], sums);
        }
    }
    RT_UNROLL
    for (int c = 0; c < CHANNELS; c++)
        sums[c] *= 1 / geometry.y.samples / geometry.x.samples;
}

// Writes one bin, in up to CHANNELS channels from `channel` on.
template <int CHANNELS, int SIDE>
RT_FN void average_bin(const roi_align_params &p, roi_geometry geometry, rt_i64 roi, int channel,
                       int row, int column)
{
    rt_real sums[CHANNELS] = {};
    if (geometry.image >= 0)
        add_bin_samples<CHANNELS, SIDE>(p, geometry, channel, row, column, sums);
    RT_UNROLL
    for (int c = 0; c < CHANNELS; c++)
        if (c == 0 || channel + c < p.channels)
            *roi_element(&p.pooled, roi, channel + c, row, column) = rt_narrow(sums[c]);
}

RT_FN void average_piece_directly(const roi_align_params &p, roi_piece piece)
{
    for_piece_bins<1>(p, piece, [&](roi_geometry geometry, int channel, int row, int column) {
        average_bin<1, 2>(p, geometry, piece.roi, channel, row, column);
    });
}

#endif
