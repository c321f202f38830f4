/* A dense gradient that is added up atomically, in float32. Where it has that type, the sums are
 * the gradient itself. A 16-bit one has them in the workspace, in its own order, and is rounded
 * once at the end. */
#ifndef RT_FLOAT_SUMS_H
#define RT_FLOAT_SUMS_H

#include "kernels/base/types.h"

#define RT_SUMS_THREADS 256
#define RT_SUMS_PER_THREAD 8

typedef struct rt_float_sums {
    rt_view view;
    void *gradient;
    rt_i64 count;
} rt_float_sums;

#endif
