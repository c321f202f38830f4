// What every kernel file needs.
#ifndef RT_DEVICE_CUH
#define RT_DEVICE_CUH

#include "kernels/common/real.h"

// A kernel's symbol is MODULE_NAME_tTIER, so that a profile shows which image ran.
#define RT_PASTE_SYMBOL(module, name, tier) module##_##name##_t##tier
#define RT_SYMBOL(module, name, tier) RT_PASTE_SYMBOL(module, name, tier)
#define RT_KERNEL(name, threads, blocks_per_sm, parameters) \
    RT_DEFINE_KERNEL(RT_SYMBOL(RT_MODULE, name, RTDET_TIER), threads, blocks_per_sm, parameters)

// The tests' emulator has its own versions of these two.
#ifdef __CUDACC_RTC__
#define RT_DEFINE_KERNEL(symbol, threads, blocks_per_sm, parameters) \
    extern "C" __global__ void __launch_bounds__(threads, blocks_per_sm) symbol(parameters)
// For loops that wait on another block. A GPU runs that block meanwhile; a CPU must be told to.
#define rt_let_others_run()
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

// element + stride * count, as one widening multiply-add if `count` is a constant.
template <typename T> RT_FN T *rt_step(T *element, int stride, int count)
{
    return (T *)((char *)element + (rt_i64)stride * (count * (int)sizeof(T)));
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
