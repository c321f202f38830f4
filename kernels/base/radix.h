/* Splits a flat index by multiplying, which on a GPU costs a tenth of a 64-bit division. The host
 * makes the radix, and a kernel splits by it. */
#ifndef RT_RADIX_H
#define RT_RADIX_H

#include "kernels/base/intrinsics.h"

typedef struct rt_radix {
    rt_u64 reciprocal;
    int value;
} rt_radix;

/* A size of 0 has no index to split, and counts as 1. */
RT_FN rt_radix rt_make_radix(int size)
{
    const rt_radix radix = {~0ull / (rt_u64)rt_max(size, 1), rt_max(size, 1)};
    return radix;
}

/* Returns the remainder of *index, which is not negative, and leaves the quotient there. */
RT_FN int rt_take_digit(rt_i64 *index, rt_radix radix)
{
    /* The estimate is right, or 1 short. */
    const rt_u64 estimate = rt_multiply_high((rt_u64)*index, radix.reciprocal);
    const rt_u32 rest = (rt_u32)*index - (rt_u32)estimate * (rt_u32)radix.value;
    const rt_u32 is_short = rest >= (rt_u32)radix.value;
    *index = (rt_i64)(estimate + is_short);
    return (int)(is_short ? rest - (rt_u32)radix.value : rest);
}

/* The same for an int, at a third of the cost. */
RT_FN int rt_take_small_digit(int *index, rt_radix radix)
{
    const int estimate = (int)((rt_u64)(rt_u32)*index * (rt_u32)(radix.reciprocal >> 32) >> 32);
    const int rest = *index - estimate * radix.value, is_short = rest >= radix.value;
    *index = estimate + is_short;
    return is_short ? rest - radix.value : rest;
}

#endif
