/* All our inline PTX, each helper beside a plain twin. The twins serve the host operators, and
 * let the tests run every tier of a kernel on a CPU. */
#ifndef RT_INTRINSICS_H
#define RT_INTRINSICS_H

#include "kernels/common/types.h"

#ifdef __CUDACC_RTC__
#define rt_float_bits __float_as_uint
#define rt_bits_float __uint_as_float
#define rt_double_bits(value) ((rt_u64)__double_as_longlong(value))
#else
#include <math.h>
#include <string.h>

RT_FN rt_u32 rt_float_bits(float value)
{
    rt_u32 bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

RT_FN float rt_bits_float(rt_u32 bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

RT_FN rt_u64 rt_double_bits(double value)
{
    rt_u64 bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}
#endif

/* The twin reads the address, so that a sanitizer checks it. */
RT_FN void rt_prefetch(const void *address)
{
#ifdef __CUDACC_RTC__
    asm volatile("prefetch.global.L2 [%0];" : : "l"(address));
#else
    (void)*(const volatile char *)address;
#endif
}

RT_FN float rt_from_f16(rt_u16 half)
{
#ifdef __CUDACC_RTC__
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(half));
    return value;
#else
    const rt_u32 sign = (rt_u32)(half & 0x8000) << 16, magnitude = half & 0x7fffu;
    if (magnitude < 0x400)
        return rt_bits_float(sign | rt_float_bits((float)magnitude / (1 << 24)));
    const rt_u32 rebias = magnitude < 0x7c00 ? 127 - 15 : 255 - 31;
    return rt_bits_float(sign | ((magnitude << 13) + (rebias << 23)));
#endif
}

RT_FN rt_u16 rt_to_f16(float value)
{
#ifdef __CUDACC_RTC__
    rt_u16 half;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(value));
    return half;
#else
    const rt_u32 bits = rt_float_bits(value), sign = bits >> 16 & 0x8000;
    const rt_u32 magnitude = bits & 0x7fffffff;
    if (magnitude >= (127u + 16) << 23)
        return (rt_u16)(sign | (magnitude > 0x7f800000 ? 0x7e00 : 0x7c00));
    /* Floats next to 1/2 are as far apart as subnormal halves, so this sum rounds as we need. */
    if (magnitude < (127u - 14) << 23)
        return (rt_u16)(sign | (rt_float_bits(fabsf(value) + 0.5f) - rt_float_bits(0.5f)));
    const rt_u32 rebiased = magnitude - ((127u - 15) << 23);
    return (rt_u16)(sign | (rebiased + 0xfff + (rebiased >> 13 & 1)) >> 13);
#endif
}

RT_FN float rt_from_bf16(rt_u16 half)
{
    return rt_bits_float((rt_u32)half << 16);
}

RT_FN rt_u16 rt_to_bf16(float value)
{
#if defined(__CUDACC_RTC__) && RTDET_TIER >= 80
    rt_u16 half;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(half) : "f"(value));
    return half;
#else
    const rt_u32 bits = rt_float_bits(value);
    return (rt_u16)(value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
#endif
}

#endif
