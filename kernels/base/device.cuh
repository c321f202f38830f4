// What every kernel file needs.
#ifndef RT_DEVICE_CUH
#define RT_DEVICE_CUH

#include "kernels/base/real.h"
#include "kernels/base/sizes.cuh"

// A kernel's symbol is MODULE_NAME_tTIER, so that a profile shows which image ran.
#define RT_PASTE_SYMBOL(module, name, tier) module##_##name##_t##tier
#define RT_SYMBOL(module, name, tier) RT_PASTE_SYMBOL(module, name, tier)
#define RT_KERNEL(name, threads, blocks_per_sm, parameters) \
    RT_DEFINE_KERNEL(RT_SYMBOL(RT_MODULE, name, RTDET_TIER), threads, blocks_per_sm, parameters)

// The tests' emulator has its own versions of these three.
#ifdef __CUDACC_RTC__
#define RT_DEFINE_KERNEL(symbol, threads, blocks_per_sm, parameters) \
    extern "C" __global__ void __launch_bounds__(threads, blocks_per_sm) symbol(parameters)
// For loops that wait on another block. A GPU runs that block meanwhile; a CPU must be told to.
#define rt_let_others_run()
// The shared memory that the launch asked for.
RT_FN void *rt_dynamic_shared()
{
    extern __shared__ __align__(32) char memory[];
    return memory;
}
#endif

#define RT_ALL_LANES 0xffffffffu

RT_FN int rt_lane()
{
    return threadIdx.x % RT_WARP;
}

RT_FN int rt_warp()
{
    return threadIdx.x / RT_WARP;
}

RT_FN rt_u32 rt_lanes_below()
{
    return (1u << rt_lane()) - 1;
}

RT_FN rt_u32 rt_ballot(bool vote)
{
    return __ballot_sync(RT_ALL_LANES, vote);
}

// The sum of `value` over this lane and those below it, among the first LANES.
template <int LANES> RT_FN int rt_running_sum(int value)
{
    RT_UNROLL
    for (int distance = 1; distance < LANES; distance *= 2) {
        const int below = __shfl_up_sync(RT_ALL_LANES, value, distance);
        value += rt_lane() >= distance ? below : 0;
    }
    return value;
}

// The sum of `value` over a team: `width` adjacent lanes, a power of two.
template <typename T> RT_FN T rt_team_sum(T value, int width)
{
    for (int distance = width / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(RT_ALL_LANES, value, distance);
    return value;
}

// The sum of `value` over a block of THREADS, in a fixed order. Every thread gets it.
template <int THREADS, typename T> RT_FN T rt_block_sum(T value)
{
    __shared__ T sums[THREADS / RT_WARP];
    value = rt_team_sum(value, RT_WARP);
    __syncthreads();
    if (rt_lane() == 0)
        sums[rt_warp()] = value;
    __syncthreads();
    return rt_team_sum(rt_lane() < THREADS / RT_WARP ? sums[rt_lane()] : T(0), RT_WARP);
}

// Of this thread in the whole grid's x.
RT_FN rt_i64 rt_thread_index()
{
    return (rt_i64)blockIdx.x * blockDim.x + threadIdx.x;
}

// -1 if no bit is set.
RT_FN int rt_lowest_bit(rt_u32 bits)
{
    return __ffs((int)bits) - 1;
}

// The number of bits from the lowest set one to the highest; 0 if none is set.
RT_FN int rt_bit_span(rt_u32 bits)
{
    return bits ? RT_WARP - __clz((int)bits) - rt_lowest_bit(bits) : 0;
}

// Of `count` items, how many pass holds(i). Those must come first.
template <typename Holds> RT_FN int rt_count_leading(int count, Holds holds)
{
    int low = 0;
    while (low < count) {
        const int middle = low + (count - low) / 2;
        if (holds(middle))
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

// element + stride * count, as one widening multiply-add if `count` is a constant. Left to itself,
// a compiler makes a chain of 64-bit shifts and additions, at twice the instructions.
template <typename T> RT_FN T *rt_step(T *element, int stride, int count)
{
#ifdef __CUDACC_RTC__
    rt_i64 bytes;
    asm("mul.wide.s32 %0, %1, %2;" : "=l"(bytes) : "r"(stride), "r"(count * (int)sizeof(T)));
#else
    const rt_i64 bytes = (rt_i64)stride * (count * (int)sizeof(T));
#endif
    return (T *)((char *)element + bytes);
}

// Atomic additions to global memory that return nothing. The driver's linker would keep the unused
// result of an atomicAdd, at 1.4 times the time.

RT_FN void rt_add_to_global(float *sum, float term)
{
#ifdef __CUDACC_RTC__
    asm volatile("{.reg .u64 at; cvta.to.global.u64 at, %0; red.global.add.f32 [at], %1;}"
                 :
                 : "l"(sum), "f"(term));
#else
    atomicAdd(sum, term);
#endif
}

RT_FN void rt_add_to_global(rt_u64 *sum, rt_u64 term)
{
#ifdef __CUDACC_RTC__
    asm volatile("{.reg .u64 at; cvta.to.global.u64 at, %0; red.global.add.u64 [at], %1;}"
                 :
                 : "l"(sum), "l"(term));
#else
    atomicAdd(sum, term);
#endif
}

// Divides by multiplying. Exact for dividends below 2^17 and divisors from 1 to 2^12.
struct rt_divisor {
    int value;
    rt_u32 reciprocal; // a little over 2^31 / value
};

RT_FN rt_divisor rt_make_divisor(int value)
{
    return {value, (rt_u32)__fdividef(2147483648.0f + 2048, (float)value) + 1};
}

struct rt_division {
    int quotient, remainder;
};

RT_FN rt_division rt_divide(int dividend, rt_divisor divisor)
{
    const int quotient = (int)__umulhi(2u * (rt_u32)dividend, divisor.reciprocal);
    return {quotient, dividend - quotient * divisor.value};
}

#endif
