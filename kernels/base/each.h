/* One body for the GPU and the host, for an operator that needs no barrier or warp operation.
 *
 *   RT_EACH(NAME, forward) { ... }
 *
 * is run for each element of the output that the declaration's `each` names, and `backward` for
 * each of that one's gradient. The body has the checked call as `p`, and the element's indices as
 * `at`. Tensors of any float type are read with rt_load_real, and written with rt_store_real.
 *
 * Backward, the body adds to the gradient with rt_add. That starts as zeros. Two items may add to
 * the same element only if they differ in at[0] alone: those go in turn where sums must repeat. */
#ifndef RT_EACH_H
#define RT_EACH_H

#include "kernels/base/items.h"
#include "kernels/base/real.h"

#define RT_EACH_HEAD(name, direction) \
    RT_FN void direction##_item(const name##_call *p, const int *at)

#ifdef __cplusplus
#include "kernels/base/device.cuh"

RT_FN void rt_add(const rt_view *sums, rt_i64 at, rt_real term)
{
#if RT_TYPE == RT_F64 /* which the floor cannot add atomically, so it always goes in turn */
    ((double *)sums->data)[at] += term;
#else
    rt_add_to_global((float *)sums->data + at, term);
#endif
}

template <typename Body> RT_FN void rt_take_items(const rt_items &items, Body body)
{
    int at[RT_MAX_DIMS];
    const rt_i64 first = rt_split_rest(&items, rt_thread_index(), at);
    const rt_i64 end = !items.is_in_order ? first + 1 : first == 0 ? items.firsts : 0;
    RT_NO_UNROLL
    for (rt_i64 index = first; index < end && index < items.firsts; index++) {
        at[0] = (int)index;
        body(at);
    }
}

RT_KERNEL(fill, RT_BLOCK_THREADS, 4, const rt_filling p)
{
    rt_take_items(p.items, [&](const int *at) {
        rt_store_real(&p.to, rt_offset_at(&p.to, at),
                      p.from.data ? rt_load_real(&p.from, rt_offset_at(&p.from, at)) : 0);
    });
}

#define RT_EACH(name, direction)                                                        \
    RT_EACH_HEAD(name, direction);                                                      \
    RT_KERNEL(direction, RT_BLOCK_THREADS, 4, const name##_call call)                   \
    {                                                                                   \
        rt_take_items(call.items, [&](const int *at) { direction##_item(&call, at); }); \
    }                                                                                   \
    RT_EACH_HEAD(name, direction)

#else
/* In angle brackets, so that the packer leaves it out of the modules' source. */
#include <ops/each_call.h>

RT_FN void rt_add(const rt_view *sums, rt_i64 at, rt_real term)
{
    ((rt_real *)sums->data)[at] += term;
}

#define RT_EACH(name, direction)                                         \
    RT_EACH_HEAD(name, direction);                                       \
    RT_TASK(direction##_run, name##_call)                                \
    {                                                                    \
        (void)scratch;                                                   \
        int places[RT_EACH_RUN][RT_MAX_DIMS];                            \
        const int count = rt_places_of_run(&job->items, index, places);  \
        for (int first = 0; first < job->items.firsts; first++) {        \
            for (int i = 0; i < count; i++) {                            \
                places[i][0] = first;                                    \
                direction##_item(job, places[i]);                        \
            }                                                            \
        }                                                                \
    }                                                                    \
    rt_task *const RT_TYPED(name##_##direction##_cpu) = direction##_run; \
    RT_EACH_HEAD(name, direction)
#endif

#endif
