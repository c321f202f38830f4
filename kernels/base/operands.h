/* Elements of checked tensors, whose types are known only at run time. Indices that a tensor does
 * not have are 0. */
#ifndef RT_OPERANDS_H
#define RT_OPERANDS_H

#include "kernels/base/real.h"

RT_FN rt_real rt_get(const rt_operand *tensor, rt_i64 i, int j, int k, int l)
{
    return rt_load_real(&tensor->view, rt_offset(&tensor->view, i, j, k, l));
}

RT_FN void rt_set(const rt_operand *tensor, rt_i64 i, int j, int k, int l, rt_real value)
{
    rt_store_real(&tensor->view, rt_offset(&tensor->view, i, j, k, l), value);
}

RT_FN rt_i64 rt_get_integer(const rt_operand *tensor, rt_i64 i, int j, int k)
{
    return rt_load_integer(&tensor->view, rt_offset(&tensor->view, i, j, k, 0));
}

RT_FN void rt_set_integer(const rt_operand *tensor, rt_i64 i, int j, int value)
{
    rt_store_integer(&tensor->view, rt_offset(&tensor->view, i, j, 0, 0), value);
}

/* From 0 to `most`, which it is if the tensor is absent. */
RT_FN int rt_get_count(const rt_operand *counts, rt_i64 i, int most)
{
    const rt_i64 count = counts->view.data ? rt_get_integer(counts, i, 0, 0) : most;
    return count < 0 ? 0 : count < most ? (int)count : most;
}

/* Of any type. -1 unless it is a whole number from 0 to classes - 1. */
RT_FN int rt_get_label(const rt_operand *labels, rt_i64 i, int j, int classes)
{
    const rt_i64 at = rt_offset(&labels->view, i, j, 0, 0);
    const double label = labels->view.type == RT_F64 ? ((const double *)labels->view.data)[at]
                         : rt_is_float_type(labels->view.type)
                             ? (double)rt_load_real(&labels->view, at)
                             : (double)rt_load_whole(&labels->view, at);
    return label >= 0 && label < classes && label == floor(label) ? (int)label : -1;
}

#endif
