/* How a checked tensor lies in memory. */
#ifndef RT_LAYOUT_H
#define RT_LAYOUT_H

#include <stdbool.h>

#include "kernels/base/types.h"

static inline rt_tensor rt_tensor_of(const rt_operand *operand)
{
    const int *shape = operand->shape;
    return (rt_tensor){operand->view, {shape[0], shape[1], shape[2], shape[3], shape[4]}};
}

/* These three are for a tensor [items, channels, rows, columns]. */

static inline bool rt_is_dense_in_order(const rt_tensor *tensor, const int innermost_first[4])
{
    rt_i64 stride = 1;
    for (int i = 0; i < 4; i++) {
        const int dim = innermost_first[i];
        if (tensor->shape[dim] > 1 && tensor->view.stride[dim] != stride)
            return false;
        stride *= tensor->shape[dim];
    }
    return true;
}

static inline bool rt_is_contiguous(const rt_tensor *tensor)
{
    static const int order[] = {3, 2, 1, 0};
    return rt_is_dense_in_order(tensor, order);
}

static inline bool rt_is_channels_last(const rt_tensor *tensor)
{
    static const int order[] = {1, 3, 2, 0};
    return rt_is_dense_in_order(tensor, order);
}

/* Moves a view on along its first dimension. */
static inline void rt_skip_items(rt_view *view, int items)
{
    if (view->data)
        view->data =
            (char *)view->data + items * view->stride[0] * (rt_i64)rt_type_size(view->type);
}

/* The type that elements of `type` are computed with. */
static inline int rt_real_type(int type)
{
    return type == RT_F64 ? RT_F64 : RT_F32;
}

/* Which way an operator's call goes. */
typedef enum rt_direction { RT_FORWARD, RT_BACKWARD } rt_direction;

#endif
