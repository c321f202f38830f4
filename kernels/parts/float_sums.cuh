// The kernels behind float_sums_call.h.
#ifndef RT_FLOAT_SUMS_CUH
#define RT_FLOAT_SUMS_CUH

#include "kernels/parts/exact_sum.cuh"
#include "kernels/parts/float_sums.h"

RT_FN float *rt_sum_at(const rt_view &sums, rt_i64 image, int channel, int row, int column)
{
    return (float *)sums.data + rt_offset(&sums, image, channel, row, column);
}

RT_FN rt_i64 own_sum(int nth)
{
    return (rt_i64)blockIdx.x * RT_SUMS_PER_THREAD * RT_SUMS_THREADS + threadIdx.x +
           nth * RT_SUMS_THREADS;
}

RT_KERNEL(clear_sums, RT_SUMS_THREADS, 4, const rt_float_sums p)
{
    RT_UNROLL
    for (int i = 0; i < RT_SUMS_PER_THREAD; i++)
        if (own_sum(i) < p.count)
            ((float *)p.view.data)[own_sum(i)] = 0;
}

#if RT_TYPE != RT_F32
RT_KERNEL(store_sums, RT_SUMS_THREADS, 4, const rt_float_sums p)
{
    float sums[RT_SUMS_PER_THREAD];
    RT_UNROLL
    for (int i = 0; i < RT_SUMS_PER_THREAD; i++)
        sums[i] = own_sum(i) < p.count ? ((const float *)p.view.data)[own_sum(i)] : 0;
    RT_UNROLL
    for (int i = 0; i < RT_SUMS_PER_THREAD; i++)
        if (own_sum(i) < p.count)
            ((rt_scalar *)p.gradient)[own_sum(i)] = rt_narrow(sums[i]);
}
#endif

#endif
