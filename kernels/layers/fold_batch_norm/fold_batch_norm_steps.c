/* Folding a batch norm: an item is a channel. */
#include "kernels/generated/fold_batch_norm.h"

#include "kernels/base/functions.h"
#include "kernels/base/steps.h"

/* As torch computes it on each device. */
#ifdef __CUDACC_RTC__
#define reciprocal_root RT_BY_REAL(rsqrtf, rsqrt)
#else
#define reciprocal_root(value) (1 / rt_sqrt(value))
#endif

RT_ITEM_STEP(fold)
{
    const rt_real scale =
        rt_mul(rt_get(&p->weight, item, 0, 0, 0),
               reciprocal_root(rt_get(&p->variance, item, 0, 0, 0) + (rt_real)p->eps));
    rt_set(&p->scale, item, 0, 0, 0, scale);
    rt_set(&p->shift, item, 0, 0, 0,
           rt_get(&p->bias, item, 0, 0, 0) - rt_mul(rt_get(&p->mean, item, 0, 0, 0), scale));
}
