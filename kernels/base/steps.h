/* One body for the GPU and the host, for an operator that works in steps.
 *
 *   RT_ITEM_STEP(NAME) { ... }    a thread takes each item
 *   RT_BLOCK_STEP(NAME) { ... }   a block (block.h) takes each item
 *
 * The declaration gives the steps' order, and how many items each has. A body has the checked call
 * as `p`, and the item's number as `item`. A step sees all that the earlier ones wrote, and no two
 * of its items may write to one place. */
#ifndef RT_STEPS_H
#define RT_STEPS_H

#include "kernels/base/block.h"
#include "kernels/base/operands.h"

#define RT_STEP_HEAD(name) RT_FN void name##_step(const RT_PARAMS *p, rt_i64 item)

/* That a multiprocessor must hold. A body may ask for more, and gets fewer registers. */
#ifndef RT_STEP_BLOCKS
#define RT_STEP_BLOCKS 2
#endif

#ifdef __cplusplus
#define RT_STEP(name, own_item)                                             \
    RT_STEP_HEAD(name);                                                     \
    RT_KERNEL(name, RT_BLOCK_THREADS, RT_STEP_BLOCKS, const RT_PARAMS call) \
    {                                                                       \
        if ((own_item) < *(const rt_i64 *)&call)                            \
            name##_step(&call, own_item);                                   \
    }                                                                       \
    RT_STEP_HEAD(name)
#define RT_ITEM_STEP(name) RT_STEP(name, rt_thread_index())
#define RT_BLOCK_STEP(name) RT_STEP(name, (rt_i64)blockIdx.x)

#else
/* In angle brackets, so that the packer leaves it out of the modules' source. */
#include <ops/steps_call.h>

#define RT_TYPED_STEP(symbol) RT_TYPED(symbol)
#define RT_STEP(name, per_block)                                                         \
    RT_STEP_HEAD(name);                                                                  \
    static void name##_task(const void *job, rt_i64 index, void *scratch)                \
    {                                                                                    \
        (void)scratch;                                                                   \
        const rt_i64 first = index * (per_block), left = *(const rt_i64 *)job - first;   \
        for (rt_i64 i = 0; i < (per_block) && i < left; i++)                             \
            name##_step(job, first + i);                                                 \
    }                                                                                    \
    const rt_step RT_TYPED_STEP(RT_STEP_SYMBOL(name)) = {#name, name##_task, per_block}; \
    RT_STEP_HEAD(name)
#define RT_ITEM_STEP(name) RT_STEP(name, RT_BLOCK_THREADS)
#define RT_BLOCK_STEP(name) RT_STEP(name, 1)
#endif

/* Returns the remainder of *item, and leaves the quotient there. */
RT_FN int rt_split(rt_i64 *item, int size)
{
    const rt_i64 whole = *item;
    *item = whole >> 32 ? whole / size : (rt_u32)whole / (rt_u32)size;
    return (int)(whole - *item * size);
}

#endif
