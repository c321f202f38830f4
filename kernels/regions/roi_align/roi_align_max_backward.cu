// The gradient of max RoIAlign, gathered tile by tile: a thread looks at each bin that has a
// sample near its pixel, and takes its share if that sample won.
#include "kernels/regions/roi_align/roi_tiles.cuh"

// All the channels' loads come before any branch, so that the thread waits for them only once.
RT_FN void add_bin(const roi_align_params &p, int roi, int channel, int row, int column, int y,
                   int x, quad (&sums)[QUADS])
{
    const rt_real *winner =
        (const rt_real *)p.argmax.data + rt_offset(&p.argmax, roi, channel, row, column);
    const rt_scalar *gradient = roi_element(&p.pooled, roi, channel, row, column);
    rt_real winner_y[GROUP], winner_x[GROUP];
    rt_scalar gradients[GROUP];
    RT_UNROLL
    for (int c = 0; c < GROUP; c++) {
        winner_y[c] = winner[0];
        winner_x[c] = winner[p.argmax.stride[4]];
        gradients[c] = *gradient;
        // Past the last channel, that one repeats. Those sums are not stored.
        const bool has_next = c + 1 < p.channels - channel;
        winner += has_next ? p.argmax.stride[1] : 0;
        gradient += has_next ? p.pooled.view.stride[1] : 0;
    }
    RT_UNROLL
    for (int c = 0; c < GROUP; c++) {
        const rt_real weight = rt_clamped_weight(winner_y[c], p.map.size[RT_Y], y) *
                               rt_clamped_weight(winner_x[c], p.map.size[RT_X], x);
        const rt_real term = weight * rt_widen(gradients[c]);
        sums[c / 4].channel[c % 4] += weight != 0 ? term : 0;
    }
}

RT_KERNEL(gather, ROI_TILE_THREADS, 2, const roi_align_params p)
{
    __shared__ quad staging[STAGING_SIZE];
    tile here;
    if (!find_own_tile(p, blockIdx.x, here))
        return;
    const int y = here.row * ROI_TILE + own_row(), x = here.column * ROI_TILE + own_column();
    sum_tile(p, here, staging, [&](int channel, quad(&sums)[QUADS]) {
        for_visits(p, here, channel, [&](const visit *visits, int count) {
            for (const visit *plan = visits; plan < visits + count; plan++) {
                const roi_piece piece = plan->piece;
                const rt_range rows = plan->bins[RT_Y][own_row()];
                const rt_range columns = plan->bins[RT_X][own_column()];
                RT_NO_UNROLL
                for (int i = 0; i < rows.count; i++) {
                    RT_NO_UNROLL
                    for (int j = 0; j < columns.count; j++)
                        add_bin(p, piece.roi, channel, piece.rows.first + rows.first + i,
                                piece.columns.first + columns.first + j, y, x, sums);
                }
            }
            __syncthreads();
        });
    });
}
