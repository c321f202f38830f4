// RoIPool's gradient where bands would be too few, or each too long a job. A thread takes one bin,
// in a few channels.
#include "kernels/parts/float_sums.cuh"
#include "kernels/regions/roi_pool/roi_pool_windows.h"

// Neighbouring bins often have one winner. The first lane of such a run gets the sum of its terms,
// and the others false. `starts_anew` parts this lane from the one before in any case.
RT_FN bool sum_run(int winner, bool starts_anew, float &term)
{
    const bool is_first = __shfl_up_sync(RT_ALL_LANES, winner, 1) != winner || starts_anew;
    const rt_u32 firsts = rt_ballot(is_first);
    const rt_u32 later = firsts >> rt_lane() >> 1;
    const int length = later ? rt_lowest_bit(later) + 1 : RT_WARP - rt_lane();
    for (int distance = 1; rt_ballot(distance < length); distance *= 2) {
        const float theirs = __shfl_sync(RT_ALL_LANES, term, rt_lane() + distance);
        term += distance < length ? theirs : 0;
    }
    return is_first;
}

RT_KERNEL(scatter, ROI_POOL_THREADS, 4, const roi_pool_params p)
{
    const bool is_there = rt_thread_index() < p.pooled.places;
    rt_i64 roi = is_there ? rt_thread_index() : 0;
    const int column = rt_take_digit(&roi, p.pooled.columns),
              row = rt_take_digit(&roi, p.pooled.rows);
    const int image = is_there ? roi_image(&p.rois, roi, p.map.shape[0]) : -1;
    const bool starts_anew = __shfl_up_sync(RT_ALL_LANES, image, 1) != image || rt_lane() == 0;
    const int channels = p.map.shape[1];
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
            float term = rt_widen(terms[c]);
            if (!sum_run(y, starts_anew, term) || image < 0 || first + c >= channels || y < 0 ||
                y >= p.map.shape[2] * p.map.shape[3])
                continue;
            const int x = rt_take_small_digit(&y, p.width);
            rt_add_to_global(rt_sum_at(p.sums, image, (int)first + c, y, x), term);
        }
    }
}
