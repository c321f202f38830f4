// RoIPool's gradient. Each channel has its own winners, so additions in global memory would all be
// scattered. Instead a block owns a band of one channel's pixels, and sums it in shared memory.
#include "kernels/parts/exact_sum.cuh"
#include "kernels/parts/pack.cuh"
#include "kernels/regions/roi_pool/roi_pool_windows.h"

struct band {
    int image, channel;
    rt_range pixels;
};

RT_FN band band_of_block(const roi_pool_params &p)
{
    const int plane = blockIdx.x / p.bands, first = blockIdx.x % p.bands * p.band_size;
    return {plane / p.map.shape[1],
            plane % p.map.shape[1],
            {first, rt_min(p.band_size, p.map.shape[2] * p.map.shape[3] - first)}};
}

RT_FN bool touches(const roi_pool_params &p, int roi, band here)
{
    if (roi_image(&p.rois, roi, p.map.shape[0]) != here.image)
        return false;
    if (p.bands == 1)
        return true;
    const rt_range rows = window_of(&p, roi, RT_Y, 0, p.pooled.tensor.shape[2]);
    return rows.first * p.map.shape[3] < here.pixels.first + here.pixels.count &&
           (rows.first + rows.count) * p.map.shape[3] > here.pixels.first;
}

// A thread keeps its bin, and goes through every `step`th of the listed RoIs.
template <typename Take>
RT_FN void for_bin_of_rois(const roi_pool_params &p, band here, rt_i64 bin, const int *rois,
                           int count, int step, Take take)
{
    constexpr int AT_ONCE = 4;
    const rt_view &grad = p.pooled.tensor.view, &argmax = p.argmax.tensor.view;
    const int column = rt_take_digit(&bin, p.pooled.columns);
    const rt_scalar *grads =
        (const rt_scalar *)grad.data + rt_offset(&grad, 0, here.channel, (int)bin, column);
    const int *winners =
        (const int *)argmax.data + rt_offset(&argmax, 0, here.channel, (int)bin, column);
    RT_NO_UNROLL
    for (int first = 0; first < count; first += AT_ONCE * step) {
        rt_scalar terms[AT_ONCE];
        rt_u32 places[AT_ONCE];
        RT_UNROLL
        for (int i = 0; i < AT_ONCE; i++) {
            const rt_u32 roi = rois[rt_min(first + i * step, count - 1)];
            terms[i] = grads[roi * grad.stride[0]];
            places[i] = (rt_u32)winners[roi * argmax.stride[0]] - here.pixels.first;
        }
        RT_UNROLL
        for (int i = 0; i < AT_ONCE; i++)
            if (first + i * step < count && places[i] < (rt_u32)here.pixels.count)
                take(places[i], rt_widen(terms[i]));
    }
}

// Calls take(place in the band, term) for all of the band's terms. It starts and ends with a
// barrier.
template <typename Take> RT_FN void for_terms(const roi_pool_params &p, band here, Take take)
{
    constexpr int LISTED = 2 * ROI_POOL_THREADS;
    __shared__ int rois[LISTED], count;
    const int *shape = p.pooled.tensor.shape;
    const int bins = shape[2] * shape[3], teams = rt_max(ROI_POOL_THREADS / rt_max(bins, 1), 1);
    const int team = teams > 1 ? threadIdx.x / rt_max(bins, 1) : 0;
    for (int first = 0; first < shape[0]; first += LISTED) {
        __syncthreads();
        if (threadIdx.x == 0)
            count = 0;
        __syncthreads();
        RT_NO_UNROLL
        for (int roi = first + threadIdx.x; roi < rt_min(first + LISTED, shape[0]);
             roi += ROI_POOL_THREADS)
            if (touches(p, roi, here))
                rois[atomicAdd(&count, 1)] = roi;
        __syncthreads();
        for (int bin = threadIdx.x - team * bins; team < teams && bin < bins;
             bin += ROI_POOL_THREADS)
            for_bin_of_rois(p, here, bin, rois + team, count - team, teams, take);
    }
    __syncthreads();
}

template <typename Sum> RT_FN void sum_band(const roi_pool_params &p, band here, fixed_point format)
{
    Sum *sums = (Sum *)rt_dynamic_shared();
    for (int place = threadIdx.x; place < here.pixels.count; place += ROI_POOL_THREADS)
        sums[place] = {};
    for_terms(p, here,
              [&](int place, rt_real term) { add_to_sum<IN_SHARED>(&sums[place], term, format); });
    const rt_view &map = p.map.view;
    rt_scalar *plane = (rt_scalar *)map.data + rt_offset(&map, here.image, here.channel, 0, 0);
    if (map.stride[3] == 1 && map.stride[2] == p.width.value) {
        RT_UNROLL_BY(4)
        for (int place = threadIdx.x; place < here.pixels.count; place += ROI_POOL_THREADS)
            (plane + here.pixels.first)[place] = rt_narrow(value_of_sum(sums[place], format));
        return;
    }
    RT_NO_UNROLL
    for (int place = threadIdx.x; place < here.pixels.count; place += ROI_POOL_THREADS) {
        int y = here.pixels.first + place;
        const int x = rt_take_small_digit(&y, p.width);
        plane[rt_offset(&map, 0, 0, y, x)] = rt_narrow(value_of_sum(sums[place], format));
    }
}

#if RT_TYPE != RT_F64
RT_KERNEL(scatter, ROI_POOL_THREADS, 4, const roi_pool_params p)
{
    sum_band<float>(p, band_of_block(p), {});
}
#endif

RT_KERNEL(scatter_exactly, ROI_POOL_THREADS, 4, const roi_pool_params p)
{
    __shared__ int largest;
    if (threadIdx.x == 0)
        largest = 0;
    const band here = band_of_block(p);
    int own = 0;
    for_terms(p, here, [&](int, rt_real term) { own = rt_max(own, exponent_field(term)); });
    own = largest_in_warp(own);
    if (rt_lane() == 0)
        atomicMax(&largest, own);
    __syncthreads();
    sum_band<exact_sum>(p, here, fixed_point_for(largest, p.term_bits));
}
