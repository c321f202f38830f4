// RoIPool without tiles. A thread takes one bin, a few channels at a time, and its neighbours the
// next bins.
#include "kernels/parts/pack.cuh"
#include "kernels/regions/roi_pool/window_search.cuh"

template <int CHANNELS> RT_FN void pool_own_bin(const roi_pool_params &p)
{
    const rt_i64 place = rt_thread_index();
    if (place >= p.pooled.places)
        return;
    const bin_window window = window_at(p, place);
    const rt_view &map = p.map.view, &output = p.pooled.tensor.view, &argmax = p.argmax.tensor.view;
    const int channels = p.map.shape[1];
    const rt_i64 pooled_at = rt_place_offset(&p.pooled, place);
    const rt_i64 argmax_at = argmax.data ? rt_place_offset(&p.argmax, place) : 0;
    const rt_i64 first = (rt_i64)blockIdx.y * p.block_channels;
    for (rt_i64 channel = first; channel < channels && channel < first + p.block_channels;
         channel += CHANNELS) {
        const rt_scalar *planes[CHANNELS];
        maximum best[CHANNELS];
        RT_UNROLL
        for (int i = 0; i < CHANNELS; i++) {
            planes[i] = (const rt_scalar *)map.data +
                        rt_offset(&map, window.image, rt_min((int)channel + i, channels - 1), 0, 0);
            best[i] = no_maximum();
        }
        search_window(window, p.map.shape[3], best,
                      [&](int pixel, int i) { return planes[i][(rt_i64)pixel * p.pixel_stride]; });
        RT_UNROLL
        for (int i = 0; i < CHANNELS; i++) {
            if (channel + i >= channels)
                break;
            ((rt_scalar *)output.data)[pooled_at + (channel + i) * output.stride[1]] =
                rt_narrow(pooled_value(best[i]));
            if (argmax.data)
                ((int *)argmax.data)[argmax_at + (channel + i) * argmax.stride[1]] = best[i].pixel;
        }
    }
}

RT_KERNEL(pool, ROI_POOL_THREADS, 4, const roi_pool_params p)
{
    pool_own_bin<LANE_CHANNELS>(p);
}

RT_KERNEL(pool_one, ROI_POOL_THREADS, 6, const roi_pool_params p)
{
    pool_own_bin<1>(p);
}
