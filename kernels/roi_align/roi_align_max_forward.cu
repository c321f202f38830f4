// Max RoIAlign. A maximum is not separable, so every sample is taken.
#include "kernels/roi_align/roi_direct.cuh"

RT_KERNEL(pool, ROI_FORWARD_THREADS, 2, const roi_align_params p)
{
    pool_piece_directly(p, piece_at(p, blockIdx.x), true);
}
