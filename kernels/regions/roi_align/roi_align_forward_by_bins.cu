// Average RoIAlign of a few channels, which blending would pay a whole group for, or of a few RoIs.
// A thread takes one bin in a few channels.
#include "kernels/regions/roi_align/roi_direct.cuh"

template <int CHANNELS> RT_FN void average_own_bin(const roi_align_params &p)
{
    rt_i64 roi = rt_thread_index();
    const int column = rt_take_digit(&roi, p.radices[RT_X]),
              row = rt_take_digit(&roi, p.radices[RT_Y]);
    if (roi >= p.roi_count || roi_is_elsewhere(&p, roi))
        return;
    const roi_geometry geometry = roi_geometry_of(&p, roi);
    // A crop that is enlarged has one sample to a bin.
    if (geometry.y.samples == 1 && geometry.x.samples == 1)
        average_bin<CHANNELS, 1>(p, geometry, roi, blockIdx.y * CHANNELS, row, column);
    else
        average_bin<CHANNELS, 2>(p, geometry, roi, blockIdx.y * CHANNELS, row, column);
}

// Masks have one channel and large bins, which want many threads to hide their loads.
RT_KERNEL(pool_one, ROI_FEW_THREADS, RT_TYPE == RT_F64 ? 4 : RT_BLOCKS(10, 6),
          const roi_align_params p)
{
    average_own_bin<1>(p);
}

RT_KERNEL(pool_few, ROI_FEW_THREADS, RT_TYPE == RT_F64 ? 2 : 5, const roi_align_params p)
{
    average_own_bin<ROI_FEW_CHANNELS>(p);
}
