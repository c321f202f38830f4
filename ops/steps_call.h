/* Runs a body that is written in steps (kernels/base/steps.h): begin, run each step, end. After a
 * failure the steps do nothing, and rt_end_steps returns it. */
#ifndef RT_STEPS_CALL_H
#define RT_STEPS_CALL_H

#include "ops/gpu_call.h"

typedef struct rt_step {
    const char *kernel;
    rt_task *on_host;
    int items_per_block;
} rt_step;

/* Defines `name` as a pair: for float32, which serves the 16-bit types too, and for float64. */
#define RT_USE_STEP(op, name)                                  \
    extern const rt_step op##_##name##_f32, op##_##name##_f64; \
    static const rt_step *const name##_step[] = {&op##_##name##_f32, &op##_##name##_f64}

typedef struct rt_steps {
    const rt_check *check;
    bool is_double;
    rt_gpu_call gpu; /* on the host, only its status and its workspace */
} rt_steps;

/* For a call that rt_is_ready has passed. */
rt_steps rt_begin_steps(const rt_check *check, size_t workspace_size, const char *module,
                        bool is_double);
#define RT_BEGIN_STEPS(op, check, workspace_size, is_double) \
    rt_begin_steps(check, workspace_size, (is_double) ? #op "_f64" : #op "_f32", is_double)

/* `params` starts with an rt_i64, which gets the number of items. */
void rt_run_step(rt_steps *steps, const rt_step *const step[2], rt_i64 items, rt_i64 *params);

/* An array that rt_reserve has laid out. */
static inline void *rt_in_workspace(const rt_steps *steps, rt_i64 offset)
{
    return steps->gpu.workspace ? steps->gpu.workspace + offset : NULL;
}

rtdet_status rt_end_steps(rt_steps *steps);

#endif
