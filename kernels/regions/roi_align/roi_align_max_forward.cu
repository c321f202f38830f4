// Max RoIAlign. A maximum is not separable, so every sample is taken. A block takes one piece of
// an RoI and some channels, and a thread one bin of a group of those.
#include "kernels/regions/roi_align/roi_direct.cuh"
#include "kernels/regions/roi_align/roi_max.h"

RT_KERNEL(pool, ROI_FORWARD_THREADS, 2, const roi_align_params p)
{
    const roi_piece piece = piece_at(p, blockIdx.x);
    for_piece_bins<ROI_GROUP>(p, piece,
                              [&](roi_geometry geometry, int channel, int row, int column) {
                                  roi_pool_max(&p, geometry, piece.roi, channel, row, column);
                              });
}
