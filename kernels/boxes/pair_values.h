/* Reads and writes the number of a pair, for GPU and host. It is of the real type, but for integer
 * boxes: those are measured in float64, and give float32. */
#ifndef PAIR_VALUES_H
#define PAIR_VALUES_H

#include "kernels/base/real.h"
#include "kernels/boxes/box_pairs.h"

RT_FN int has_narrow_pairs(const box_pairs *p)
{
    return RT_TYPE == RT_F64 && p->iou.type == RT_F32;
}

RT_FN rt_real load_pair(const box_pairs *p, rt_i64 at)
{
    return has_narrow_pairs(p) ? ((const float *)p->iou.data)[at]
                               : ((const rt_real *)p->iou.data)[at];
}

RT_FN void store_pair(const box_pairs *p, rt_i64 at, rt_real value)
{
    if (has_narrow_pairs(p))
        ((float *)p->iou.data)[at] = (float)value;
    else
        ((rt_real *)p->iou.data)[at] = value;
}

#endif
