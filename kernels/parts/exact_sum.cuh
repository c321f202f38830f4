// Atomic sums that do not depend on their order, for gradients that must repeat.
//
// Terms are rounded to fixed point, and added as integers. The unit is the finest with which the
// sum cannot overflow: for up to 2^20 terms, 2^-36 of the largest. float64 has a second word, for
// what the first rounds off. The two lowest bits note whether +inf and -inf have come; NaN is both.
#ifndef RT_EXACT_SUM_CUH
#define RT_EXACT_SUM_CUH

#include "kernels/base/device.cuh"

enum memory_space { IN_GLOBAL, IN_SHARED };

template <memory_space SPACE, typename T> RT_FN void add_atomically(T *sum, T term)
{
    if (SPACE == IN_GLOBAL)
        rt_add_to_global(sum, term);
    else
        atomicAdd(sum, term);
}

struct exact_sum {
    rt_u64 words[sizeof(rt_real) / 4];
};

// Rises with the magnitude of a finite value, and is 0 for any other.
RT_FN int exponent_field(rt_real value)
{
    const int field =
        RT_BY_REAL(rt_float_bits(value) >> 23 & 0xff, rt_double_bits(value) >> 52 & 0x7ff);
    return rt_is_finite(value) ? field : 0;
}

RT_FN int largest_in_warp(int value)
{
    for (int distance = RT_WARP / 2; distance > 0; distance /= 2)
        value = rt_max(value, __shfl_xor_sync(RT_ALL_LANES, value, distance));
    return value;
}

RT_FN rt_real power_of_two(int power)
{
    return RT_BY_REAL(rt_bits_float((rt_u32)(power + 127) << 23),
                      rt_bits_double((rt_u64)(power + 1023) << 52));
}

// The unit is 2^-shift, which one float might not hold.
struct fixed_point {
    int shift, second_shift;
};

// For sums of up to 2^term_bits terms, of which none has an exponent field above `largest`.
RT_FN fixed_point fixed_point_for(int largest, int term_bits)
{
    const int spare_bits = 60 - term_bits;
    return {spare_bits - (largest + 1 - RT_BY_REAL(127, 1023)), spare_bits};
}

RT_FN rt_real times_power_of_two(rt_real value, int power)
{
    return value * power_of_two(power / 2) * power_of_two(power - power / 2);
}

template <memory_space SPACE>
RT_FN void add_to_sum(exact_sum *sum, rt_real term, fixed_point format)
{
    if (!rt_is_finite(term)) {
        atomicOr(&sum->words[0], term > 0 ? 1ull : term < 0 ? 2ull : 3ull);
        return;
    }
    const rt_real units = times_power_of_two(term, format.shift);
    const rt_real whole = RT_BY_REAL(rintf, rint)(units);
    add_atomically<SPACE>(&sum->words[0], (rt_u64)(rt_i64)whole << 2);
#if RT_TYPE == RT_F64
    add_atomically<SPACE>(&sum->words[1],
                          (rt_u64)(rt_i64)((units - whole) * power_of_two(format.second_shift)));
#endif
}

RT_FN rt_real value_of_sum(exact_sum sum, fixed_point format)
{
    const int infinities = sum.words[0] & 3;
    if (infinities)
        return rt_bits_float(infinities == 1   ? 0x7f800000
                             : infinities == 2 ? 0xff800000
                                               : 0x7fc00000);
    rt_real units = (rt_real)((rt_i64)sum.words[0] >> 2);
#if RT_TYPE == RT_F64
    units += (rt_real)(rt_i64)sum.words[1] * power_of_two(-format.second_shift);
#endif
    return times_power_of_two(units, -format.shift);
}

// Plain sums take the same calls. The floor has no such atomic for float64, which is always exact.
#if RT_TYPE != RT_F64
template <memory_space SPACE> RT_FN void add_to_sum(float *sum, float term, fixed_point)
{
    add_atomically<SPACE>(sum, term);
}

RT_FN float value_of_sum(float sum, fixed_point)
{
    return sum;
}
#endif

#endif
