/* Runs a body that is written with RT_EACH (kernels/base/each.h). */
#ifndef RT_EACH_CALL_H
#define RT_EACH_CALL_H

#include "kernels/base/items.h"
#include "ops/host_call.h"

/* Each pair is for float32, which serves the 16-bit types too, and for float64. */
typedef struct rt_each_body {
    const char *kernel;
    const char *modules[2];
    rt_task *const *on_host[2];
} rt_each_body;

#define RT_EACH_BODY(name, direction)                                                        \
    extern rt_task *const name##_##direction##_cpu_f32, *const name##_##direction##_cpu_f64; \
    static const rt_each_body direction##_body = {                                           \
        #direction,                                                                          \
        {#name "_f32", #name "_f64"},                                                        \
        {&name##_##direction##_cpu_f32, &name##_##direction##_cpu_f64}}

/* `call` starts with its items, which this fills in from `over`. `summed` is the tensor of `call`
 * that the body adds to, or NULL. */
rtdet_status rt_run_each(rt_check *check, const rt_each_body *body, rt_items *call,
                         const rt_operand *over, rt_operand *summed, bool is_deterministic);

/* On the host a task takes a run of rests, through all the first indices. What they read and add to
 * then stays in the cache. */
enum { RT_EACH_RUN = 16 };

static inline int rt_places_of_run(const rt_items *items, rt_i64 run, int (*places)[RT_MAX_DIMS])
{
    int count = 0;
    for (; count < RT_EACH_RUN && run * RT_EACH_RUN + count < items->rests; count++)
        rt_split_rest(items, run * RT_EACH_RUN + count, places[count]);
    return count;
}

#endif
