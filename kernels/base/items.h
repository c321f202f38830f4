/* The items that an RT_EACH body goes through: the places of one tensor's elements. */
#ifndef RT_ITEMS_H
#define RT_ITEMS_H

#include "kernels/base/radix.h"

#define RT_BLOCK_THREADS 256

/* A place is an index of the first dimension, and a rest that numbers those of all the others. */
typedef struct rt_items {
    rt_radix sizes[RT_MAX_DIMS];
    rt_i64 rests;
    int firsts, ndim;
    int is_in_order; /* one thread takes all the first indices of a rest, in turn */
} rt_items;

/* Fills in all but at[0], and returns what is left of `index`. */
RT_FN rt_i64 rt_split_rest(const rt_items *items, rt_i64 index, int *at)
{
    RT_UNROLL
    for (int dim = RT_MAX_DIMS - 1; dim > 0; dim--)
        at[dim] = dim < items->ndim ? rt_take_digit(&index, items->sizes[dim]) : 0;
    return index;
}

RT_FN rt_i64 rt_offset_at(const rt_view *view, const int *at)
{
    return rt_offset(view, at[0], at[1], at[2], at[3]) + at[4] * view->stride[4];
}

/* Copies `from` to `to`, or clears that if `from` is absent. */
typedef struct rt_filling {
    rt_items items;
    rt_view from, to;
} rt_filling;

#endif
