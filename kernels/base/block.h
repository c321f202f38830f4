/* A block of threads that share a job. On the host it has one thread, so the same code serves. */
#ifndef RT_BLOCK_H
#define RT_BLOCK_H

#include "kernels/base/items.h"
#include "kernels/base/real.h"

/* A candidate for rt_block_least. Equal values go by index. */
typedef struct rt_choice {
    double value;
    rt_u32 index;
} rt_choice;

RT_FN int rt_precedes(rt_choice a, rt_choice b)
{
    return a.value < b.value || (a.value == b.value && a.index < b.index);
}

/* This thread's share of the numbers below `count`. It is the same in every such loop. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `number` is declared */
#define RT_SHARE(number, count) \
    for (int number = rt_member(); number < (count); number += RT_MEMBERS)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Every thread must call the rt_block functions. Each waits for all, and gives all its result. */
#ifdef __cplusplus
#include "kernels/base/device.cuh"

#define RT_MEMBERS RT_BLOCK_THREADS
#define RT_SHARED __shared__
#define rt_member() ((int)threadIdx.x)
#define rt_block_wait __syncthreads
#define rt_block_total rt_block_sum<RT_MEMBERS>
/* These two may meet other threads' calls on the same int. */
#define rt_count_one(counter) atomicAdd(counter, 1)
#define rt_raise_to atomicMax

RT_FN rt_choice rt_least_of_lanes(rt_choice own, int lanes)
{
    for (int distance = lanes / 2; distance > 0; distance /= 2) {
        const rt_choice other = {__shfl_xor_sync(RT_ALL_LANES, own.value, distance),
                                 __shfl_xor_sync(RT_ALL_LANES, own.index, distance)};
        own = rt_precedes(other, own) ? other : own;
    }
    return own;
}

/* No value may be NaN. */
RT_FN rt_choice rt_block_least(rt_choice own)
{
    constexpr int WARPS = RT_MEMBERS / RT_WARP;
    __shared__ rt_choice of_warps[WARPS];
    own = rt_least_of_lanes(own, RT_WARP);
    __syncthreads();
    if (rt_lane() == 0)
        of_warps[rt_warp()] = own;
    __syncthreads();
    return rt_least_of_lanes(of_warps[rt_lane() % WARPS], WARPS);
}

/* Returns the sum of `value` over the threads before this one. */
RT_FN int rt_block_before(int value, int *total)
{
    __shared__ int of_warps[RT_MEMBERS / RT_WARP];
    const int running = rt_running_sum<RT_WARP>(value);
    __syncthreads();
    if (rt_lane() == RT_WARP - 1)
        of_warps[rt_warp()] = running;
    __syncthreads();
    int before = running - value;
    *total = 0;
    for (int warp = 0; warp < RT_MEMBERS / RT_WARP; warp++) {
        before += warp < rt_warp() ? of_warps[warp] : 0;
        *total += of_warps[warp];
    }
    return before;
}

#else
#define RT_MEMBERS 1
#define RT_SHARED
#define rt_member() 0
#define rt_block_wait() (void)0
#define rt_block_total(value) (value)
#define rt_block_least(own) (own)
#define rt_count_one(counter) (++*(counter))

RT_FN void rt_raise_to(int *greatest, int value)
{
    *greatest = rt_max(*greatest, value);
}

RT_FN int rt_block_before(int value, int *total)
{
    *total = value;
    return 0;
}
#endif

/* No value may be NaN. */
RT_FN double rt_block_greatest(double value)
{
    const rt_choice own = {-value, 0};
    return -rt_block_least(own).value;
}

#endif
