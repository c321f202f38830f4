/* Inline PTX for one thread, each helper beside a plain twin. The twins serve the host operators,
 * and let the tests run every tier of a kernel on a CPU. The rest is in device.cuh, and
 * for matrix products in parts/. */
#ifndef RT_INTRINSICS_H
#define RT_INTRINSICS_H

#include "kernels/base/types.h"

#ifdef __CUDACC_RTC__
#define rt_float_bits __float_as_uint
#define rt_bits_float __uint_as_float
#define rt_double_bits(value) ((rt_u64)__double_as_longlong(value))
#define rt_bits_double(bits) __longlong_as_double((rt_i64)(bits))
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

RT_FN double rt_bits_double(rt_u64 bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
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

/* The upper half of the product. */
RT_FN rt_u64 rt_multiply_high(rt_u64 a, rt_u64 b)
{
#ifdef __CUDACC_RTC__
    return __umul64hi(a, b);
#else
    const rt_u64 low = 0xffffffff, middle = (a >> 32) * (b & low) + ((a & low) * (b & low) >> 32);
    return (a >> 32) * (b >> 32) + (middle >> 32) +
           (((a & low) * (b >> 32) + (middle & low)) >> 32);
#endif
}

/* On a GPU these two are one instruction each, good to 2 units in the last place. They take
 * subnormal numbers for 0. */

RT_FN float rt_quick_exp2(float power)
{
#ifdef __CUDACC_RTC__
    float value;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(value) : "f"(power));
    return value;
#else
    /* A series for the fraction, since a call of exp2f would keep a host loop from vectors. */
    const float bounded = power < -127 ? -127 : power > 128 ? 128 : power, rounder = 12582912;
    const float rounded = bounded + rounder, x = (bounded - (rounded - rounder)) * 0.693147181f;
    const float tail = 1.f / 24 + x * (1.f / 120 + x * (1.f / 720 + x * (1.f / 5040)));
    return (1 + x * (1 + x * (0.5f + x * (1.f / 6 + x * tail)))) *
           rt_bits_float((rt_float_bits(rounded) + 127) << 23);
#endif
}

RT_FN float rt_quick_reciprocal(float value)
{
#ifdef __CUDACC_RTC__
    float reciprocal;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(reciprocal) : "f"(value));
    return reciprocal;
#else
    return 1 / value;
#endif
}

/* The steps of a GPU's correctly rounded division, without its test for extreme operands. */
RT_FN float rt_divide_unchecked(float dividend, float divisor)
{
    const float rough = rt_quick_reciprocal(divisor);
    const float reciprocal = fmaf(rough, fmaf(-divisor, rough, 1), rough);
    const float quotient = dividend * reciprocal;
    return fmaf(reciprocal, fmaf(-divisor, quotient, dividend), quotient);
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

/* Two 16-bit numbers in a word, the first in its lower half. */
typedef struct rt_float_pair {
    float first, second;
} rt_float_pair;

RT_FN rt_float_pair rt_from_f16_pair(rt_u32 word)
{
    rt_float_pair pair;
#ifdef __CUDACC_RTC__
    asm("{.reg .b16 a, b; mov.b32 {a, b}, %2; cvt.f32.f16 %0, a; cvt.f32.f16 %1, b;}"
        : "=f"(pair.first), "=f"(pair.second)
        : "r"(word));
#else
    pair.first = rt_from_f16((rt_u16)word);
    pair.second = rt_from_f16((rt_u16)(word >> 16));
#endif
    return pair;
}

RT_FN rt_u32 rt_to_f16_pair(float first, float second)
{
#if defined(__CUDACC_RTC__) && RTDET_TIER >= 80
    rt_u32 word;
    asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(word) : "f"(first), "f"(second));
    return word;
#else
    return rt_to_f16(first) | (rt_u32)rt_to_f16(second) << 16;
#endif
}

RT_FN rt_float_pair rt_from_bf16_pair(rt_u32 word)
{
    const rt_float_pair pair = {rt_bits_float(word << 16), rt_bits_float(word & 0xffff0000)};
    return pair;
}

RT_FN rt_u32 rt_to_bf16_pair(float first, float second)
{
#if defined(__CUDACC_RTC__) && RTDET_TIER >= 80
    rt_u32 word;
    asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(word) : "f"(first), "f"(second));
    return word;
#else
    return rt_to_bf16(first) | (rt_u32)rt_to_bf16(second) << 16;
#endif
}

#endif
