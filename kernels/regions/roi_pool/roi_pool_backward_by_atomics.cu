// RoIPool's gradient where bands would be too few, or each too long a job. A thread takes one bin,
// in a few channels.
#include "kernels/parts/float_sums.cuh"
#include "kernels/regions/roi_pool/roi_pool_windows.h"

RT_KERNEL(scatter, ROI_POOL_THREADS, 4, const roi_pool_params p)
{
    rt_i64 roi = rt_thread_index();
    if (roi >= p.pooled.places)
        return;
    const int column = rt_take_digit(&roi, p.pooled.columns),
              row = rt_take_digit(&roi, p.pooled.rows);
    const int image = roi_image(&p.rois, roi, p.map.shape[0]), channels = p.map.shape[1];
    const rt_view &grad = p.pooled.tensor.view, &argmax = p.argmax.tensor.view;
    RT_NO_UNROLL
    for (rt_i64 first = blockIdx.y * ROI_POOL_ATOMIC_CHANNELS; first < channels;
         first += gridDim.y * ROI_POOL_ATOMIC_CHANNELS) {
        rt_scalar terms[ROI_POOL_ATOMIC_CHANNELS];
        int winners[ROI_POOL_ATOMIC_CHANNELS];
        RT_UNROLL
        for (int c = 0; c < ROI_POOL_ATOMIC_CHANNELS; c++) {
            const int channel = rt_min((int)first + c, channels - 1);
            terms[c] = ((const rt_scalar *)grad.data)[rt_offset(&grad, roi, channel, row, column)];
            winners[c] = ((const int *)argmax.data)[rt_offset(&argmax, roi, channel, row, column)];
        }
        RT_UNROLL
        for (int c = 0; c < ROI_POOL_ATOMIC_CHANNELS; c++) {
            int y = winners[c];
            if (image < 0 || first + c >= channels || y < 0 || y >= p.map.shape[2] * p.map.shape[3])
                continue;
            const int x = rt_take_small_digit(&y, p.width);
            rt_add_to_global(rt_sum_at(p.sums, image, (int)first + c, y, x), rt_widen(terms[c]));
        }
    }
}
