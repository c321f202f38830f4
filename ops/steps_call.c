#include "ops/steps_call.h"

#include <stdlib.h>

#include "kernels/base/items.h"

rt_steps rt_begin_steps(const rt_check *check, size_t workspace_size, const char *module,
                        bool is_double)
{
    rt_steps steps = {.check = check, .is_double = is_double};
    if (rt_on_host(check)) {
        steps.gpu.workspace = malloc(workspace_size + 1);
        steps.gpu.status = rt_host_status(steps.gpu.workspace != NULL);
    } else {
        steps.gpu = rt_gpu_begin(check, workspace_size, module);
    }
    return steps;
}

void rt_run_step(rt_steps *steps, const rt_step *const step[2], rt_i64 items, rt_i64 *params)
{
    const rt_step *own = step[steps->is_double];
    const rt_i64 blocks = rt_ceil_div(items, own->items_per_block);
    *params = items;
    if (!rt_on_host(steps->check))
        rt_gpu_launch(&steps->gpu, own->kernel, blocks, 1, RT_BLOCK_THREADS, params);
    else if (!steps->gpu.status)
        steps->gpu.status =
            rt_host_status(rt_host_for(steps->check, own->on_host, params, blocks, 0));
}

rtdet_status rt_end_steps(rt_steps *steps)
{
    if (!rt_on_host(steps->check))
        return rt_gpu_end(&steps->gpu);
    free(steps->gpu.workspace);
    return steps->gpu.status;
}
