/* Four adjacent channels of a row of features, which a GPU moves in one instruction if it can. */
#ifndef POINTS_QUADS_H
#define POINTS_QUADS_H

#include "kernels/base/types.h"

#ifdef __cplusplus
#define QUAD_ALIGNMENT alignas(16)
#else
#define QUAD_ALIGNMENT
#endif

enum { QUAD = 4 };

/* Whether every row is whole, aligned quads. A row has `width` channels, the last of `dimensions`.
 */
RT_FN int has_whole_quads(const rt_view *view, int type, int dimensions, int width)
{
    const rt_i64 steps = width | view->stride[0] | view->stride[dimensions - 2];
    return view->type == type && view->stride[dimensions - 1] == 1 && steps % QUAD == 0 &&
           (size_t)view->data % 16 == 0;
}

#ifdef RT_TYPE
#include "kernels/base/real.h"

typedef struct QUAD_ALIGNMENT quad {
    rt_real at[QUAD];
} quad;

/* `row` is the offset of a row that has whole quads. */
RT_FN quad *quad_at(const rt_view *view, rt_i64 row, int index)
{
    return (quad *)((rt_real *)view->data + row) + index;
}
#endif

#endif
