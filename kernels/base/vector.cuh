// Sixteen bytes of elements: what a thread moves in one instruction.
#ifndef RT_VECTOR_CUH
#define RT_VECTOR_CUH

#include "kernels/base/device.cuh"

constexpr int RT_VECTOR = 16 / sizeof(rt_scalar);

struct alignas(16) rt_reals {
    rt_real at[RT_VECTOR];
};

#ifdef rt_widen_pair
struct alignas(16) rt_vector {
    rt_u32 pairs[RT_VECTOR / 2];
};

RT_FN rt_reals rt_widen_vector(rt_vector vector)
{
    rt_reals reals;
    RT_UNROLL
    for (int i = 0; i < RT_VECTOR / 2; i++) {
        const rt_float_pair pair = rt_widen_pair(vector.pairs[i]);
        reals.at[2 * i] = pair.first;
        reals.at[2 * i + 1] = pair.second;
    }
    return reals;
}

RT_FN rt_vector rt_narrow_vector(rt_reals reals)
{
    rt_vector vector;
    RT_UNROLL
    for (int i = 0; i < RT_VECTOR / 2; i++)
        vector.pairs[i] = rt_narrow_pair(reals.at[2 * i], reals.at[2 * i + 1]);
    return vector;
}
#else
using rt_vector = rt_reals;
#define rt_widen_vector(vector) (vector)
#define rt_narrow_vector(reals) (reals)
#endif

RT_FN void rt_add_scaled(rt_reals &sums, rt_real weight, const rt_reals &values)
{
    RT_UNROLL
    for (int i = 0; i < RT_VECTOR; i++)
        sums.at[i] += weight * values.at[i];
}

RT_FN rt_real rt_dot(const rt_reals &a, const rt_reals &b)
{
    rt_real sum = 0;
    RT_UNROLL
    for (int i = 0; i < RT_VECTOR; i++)
        sum += a.at[i] * b.at[i];
    return sum;
}

#endif
