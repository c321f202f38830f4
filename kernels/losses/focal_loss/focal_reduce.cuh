// A reduced loss is summed by each block, and then by one. The order depends on the shape alone.
#ifndef FOCAL_REDUCE_CUH
#define FOCAL_REDUCE_CUH

#include "kernels/base/device.cuh"
#include "kernels/losses/focal_loss/focal_labels.h"

RT_FN void publish_block_sum(const focal_params &p, rt_real sum)
{
    if (!p.block_sums)
        return;
    sum = rt_block_sum<FOCAL_THREADS>(sum);
    if (threadIdx.x == 0)
        p.block_sums[blockIdx.x] = sum;
}

RT_KERNEL(reduce, FOCAL_THREADS, 1, const focal_params p)
{
    double sum = 0;
    RT_UNROLL_BY(16)
    for (int block = threadIdx.x; block < p.blocks; block += FOCAL_THREADS)
        sum += p.block_sums[block];
    sum = rt_block_sum<FOCAL_THREADS>(sum);
    if (threadIdx.x == 0)
        store_reduced_loss(&p, sum);
}

#endif
