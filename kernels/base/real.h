/* Arithmetic for a file that is compiled once for each element type, which RT_TYPE names.
 * Elements are stored as rt_scalar, and computed with as rt_real. */
#ifndef RT_REAL_H
#define RT_REAL_H

#include "kernels/base/intrinsics.h"

#if RT_TYPE == RT_F64
typedef double rt_real;
#define RT_BY_REAL(for_float, for_double) for_double
#else
typedef float rt_real;
#define RT_BY_REAL(for_float, for_double) for_float
#endif

#if RT_TYPE == RT_F16
typedef rt_u16 rt_scalar;
#define rt_widen rt_from_f16
#define rt_narrow rt_to_f16
#define rt_widen_pair rt_from_f16_pair
#define rt_narrow_pair rt_to_f16_pair
#define RT_TYPED(name) name##_f16
#elif RT_TYPE == RT_BF16
typedef rt_u16 rt_scalar;
#define rt_widen rt_from_bf16
#define rt_narrow rt_to_bf16
#define rt_widen_pair rt_from_bf16_pair
#define rt_narrow_pair rt_to_bf16_pair
#define RT_TYPED(name) name##_bf16
#else
typedef rt_real rt_scalar;
#define rt_widen(value) (value)
#define rt_narrow(value) (value)
#define RT_TYPED(name) RT_BY_REAL(name##_f32, name##_f64)
#endif

#define rt_abs RT_BY_REAL(fabsf, fabs)
#define rt_floor RT_BY_REAL(floorf, floor)
#define rt_ceil RT_BY_REAL(ceilf, ceil)
#define rt_round RT_BY_REAL(roundf, round) /* halves go away from zero */
#define RT_REAL_MAX RT_BY_REAL(3.402823466e38f, 1.7976931348623157e308)

/* rt_mul is never fused with an addition, so a decision built on it is the same on every image
 * and on the host, which compiles with -ffp-contract=off. Give the other two no NaN that matters:
 * the host and the GPU differ on it. */
#ifdef __CUDACC_RTC__
#define rt_mul RT_BY_REAL(__fmul_rn, __dmul_rn)
#define rt_lesser RT_BY_REAL(fminf, fmin)
#define rt_greater RT_BY_REAL(fmaxf, fmax)
#else
RT_FN rt_real rt_mul(rt_real a, rt_real b)
{
    return a * b;
}

RT_FN rt_real rt_lesser(rt_real a, rt_real b)
{
    return a < b ? a : b;
}

RT_FN rt_real rt_greater(rt_real a, rt_real b)
{
    return a > b ? a : b;
}
#endif

RT_FN int rt_is_finite(rt_real value)
{
    return rt_abs(value) <= RT_REAL_MAX;
}

/* For the small tensors whose type is known only at run time, such as coordinates. */

RT_FN rt_real rt_load_real(const rt_view *view, rt_i64 at)
{
    if (view->type == RT_F32)
        return ((const float *)view->data)[at];
    if (view->type == RT_F64)
        return (rt_real)((const double *)view->data)[at];
    const rt_u16 half = ((const rt_u16 *)view->data)[at];
    return view->type == RT_F16 ? rt_from_f16(half) : rt_from_bf16(half);
}

/* Of any integer type. Byte by byte, which keeps this rare path short. */
RT_FN rt_i64 rt_load_whole(const rt_view *view, rt_i64 at)
{
    const int size = (int)rt_type_size(view->type);
    const unsigned char *bytes = (const unsigned char *)view->data + at * size;
    rt_u64 bits = view->type < RT_U8 && bytes[size - 1] >= 128 ? ~0ull : 0;
    RT_NO_UNROLL
    for (int i = size - 1; i >= 0; i--)
        bits = bits << 8 | bytes[i];
    return (rt_i64)bits;
}

/* Of a box, which may be of any type. */
RT_FN rt_real rt_load_number(const rt_view *view, rt_i64 at)
{
    if (view->type == RT_F32)
        return ((const float *)view->data)[at];
    return rt_is_float_type(view->type) ? rt_load_real(view, at) : (rt_real)rt_load_whole(view, at);
}

/* `count` is a constant. The usual type gets all its loads in flight at once. */
RT_FN void rt_load_reals(const rt_view *view, rt_i64 at, rt_i64 step, int count, rt_real *values)
{
    if (view->type == RT_BY_REAL(RT_F32, RT_F64)) {
        RT_UNROLL
        for (int i = 0; i < count; i++)
            values[i] = ((const rt_real *)view->data)[at + i * step];
    } else {
        RT_UNROLL
        for (int i = 0; i < count; i++)
            values[i] = rt_load_real(view, at + i * step);
    }
}

/* The same, of any type. */
RT_FN void rt_load_numbers(const rt_view *view, rt_i64 at, rt_i64 step, int count, rt_real *values)
{
    if (rt_is_float_type(view->type)) {
        rt_load_reals(view, at, step, count, values);
    } else {
        RT_UNROLL
        for (int i = 0; i < count; i++)
            values[i] = (rt_real)rt_load_whole(view, at + i * step);
    }
}

RT_FN void rt_store_real(const rt_view *view, rt_i64 at, rt_real value)
{
    if (view->type == RT_F32)
        ((float *)view->data)[at] = (float)value;
    else if (view->type == RT_F64)
        ((double *)view->data)[at] = value;
    else
        ((rt_u16 *)view->data)[at] =
            view->type == RT_F16 ? rt_to_f16((float)value) : rt_to_bf16((float)value);
}

RT_FN rt_i64 rt_load_integer(const rt_view *view, rt_i64 at)
{
    return view->type == RT_I64 ? ((const rt_i64 *)view->data)[at] : ((const int *)view->data)[at];
}

RT_FN void rt_store_integer(const rt_view *view, rt_i64 at, int value)
{
    if (view->type == RT_I64)
        ((rt_i64 *)view->data)[at] = value;
    else
        ((int *)view->data)[at] = value;
}

#endif
