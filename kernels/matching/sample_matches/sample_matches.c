/* Balanced sampling: the order of its steps. */
#include "kernels/matching/sample_matches/sample_params.h"
#include "kernels/parts/best_items_call.h"

rtdet_status rt_sample_matches(rt_check *check, const sample_matches_call *call)
{
    RT_USE_BEST_STEPS(sample_matches);
    RT_USE_STEP(sample_matches, finish);
    sample_params p = {.call = *call};
    size_t size = 0;
    const rt_best_layout layout = rt_reserve_best(&size, &p.best, call->b, 2, call->n);
    if (!rt_is_ready(check, size))
        return check->status;
    const int type = call->noise.view.type;
    rt_steps steps = RT_BEGIN_STEPS(sample_matches, check, size, type == RT_F64);
    rt_take_best(&steps, best_steps, layout, type, &p.best, &p.call.items);
    rt_run_step(&steps, finish_step, call->b, &p.call.items);
    return rt_end_steps(&steps);
}
