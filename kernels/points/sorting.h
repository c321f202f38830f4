/* A stable sort of numbered keys, a digit at a time. An operator has one in its parameters, as
 * `sorting`. Its steps include sorting_steps.h, and its host code sorting_call.h. */
#ifndef RT_SORTING_H
#define RT_SORTING_H

#include "kernels/base/types.h"

enum { RT_DIGIT_BITS = 8, RT_DIGITS = 1 << RT_DIGIT_BITS, RT_SORT_TILE = 512 };

typedef struct rt_keyed {
    int key, number; /* neither is negative */
} rt_keyed;

typedef struct rt_sorting {
    rt_keyed *items, *spare; /* a pass moves them from the first to the second */
    int *places;             /* [digits, tiles], and then each digit's total */
    int count, tiles, shift;
} rt_sorting;

#endif
