/* Multi-level RoIAlign: deal the RoIs to the levels, then run RoIAlign on them. */
#include <math.h>
#include <stdlib.h>

#include "kernels/regions/roi_align/roi_align_steps.h"
#include "ops/gpu_call.h"

RT_REAL_HOST_VERSIONS(roi_deal_cpu, roi_level_params);

typedef struct pyramid {
    rt_direction way;
    roi_level_params dealing;
    roi_align_params levels[RTDET_MAX_LEVELS];
} pyramid;

static roi_level_params rule_of(const multilevel_roi_align_call *call)
{
    const bool is_mmdet = call->rule == RTDET_LEVELS_MMDET;
    return (roi_level_params){.rois = call->rois.view,
                              .levels = call->levels,
                              .offset = call->convention == RTDET_ROI_PLUS_ONE,
                              .canonical_level = is_mmdet ? 0 : call->canonical_level,
                              .first_level =
                                  is_mmdet ? 0 : (int)lround(-log2(call->spatial_scales[0])),
                              .canonical_size = call->canonical_size,
                              .inner_margin = is_mmdet                                ? 1e-6
                                              : call->rule == RTDET_LEVELS_DETECTRON2 ? 1e-8
                                                                                      : 0,
                              .outer_margin = call->rule == RTDET_LEVELS_TORCHVISION ? 1e-6 : 0,
                              .roi_scale = call->roi_scale > 0 ? call->roi_scale : 1};
}

static rtdet_status pool_levels(const rt_check *check, pyramid *job, int real)
{
    const rt_i64 list_size = 5ll * job->dealing.roi_count * (rt_i64)rt_type_size(real);
    const int count = job->dealing.levels;
    for (int level = 0; level < count; level++) {
        roi_align_params *p = &job->levels[level];
        p->rois = (rt_view){
            list_size ? (char *)job->dealing.dealt + level * list_size : NULL, {5, 1}, real};
        p->is_one_level = 1;
    }
    return job->way == RT_FORWARD ? roi_align_run_forward(check, job->levels, count)
                                  : roi_align_run_backward(check, job->levels, count);
}

static rtdet_status run(rt_check *check, pyramid *job)
{
    roi_level_params *dealing = &job->dealing;
    const int real = rt_real_type(job->levels[0].map.view.type);
    const size_t dealt_size =
        5 * (size_t)dealing->levels * (size_t)dealing->roi_count * rt_type_size(real);
    size_t workspace_size = 0;
    if (job->way == RT_BACKWARD)
        rt_reserve(&workspace_size, (rt_i64)roi_align_backward_room(job->levels, dealing->levels));
    const rt_i64 dealt = rt_reserve(&workspace_size, (rt_i64)dealt_size);
    if (!rt_is_ready(check, workspace_size))
        return check->status;
    if (dealt_size == 0)
        return pool_levels(check, job, real);

    if (rt_on_host(check)) {
        if (!(dealing->dealt = malloc(dealt_size)))
            return rt_out_of_memory();
        roi_deal_cpu[real == RT_F64](check, dealing);
        const rtdet_status status = pool_levels(check, job, real);
        free(dealing->dealt);
        return status;
    }
    rt_gpu_call call =
        rt_gpu_begin(check, workspace_size, real == RT_F64 ? "roi_levels_f64" : "roi_levels_f32");
    dealing->dealt = call.status ? NULL : call.workspace + dealt;
    rt_gpu_launch(&call, "deal", rt_ceil_div(dealing->roi_count, ROI_DEAL_THREADS), 1,
                  ROI_DEAL_THREADS, dealing);
    const rtdet_status status = rt_gpu_end(&call);
    return status ? status : pool_levels(check, job, real);
}

static rtdet_status pool(rt_check *check, const multilevel_roi_align_call *call, rt_direction way)
{
    roi_align_call one = {.n = call->n,
                          .c = call->c,
                          .k = call->k,
                          .rois = call->rois,
                          .output = call->output,
                          .grad_output = call->grad_output,
                          .sampling_ratio = call->sampling_ratio,
                          .convention = call->convention,
                          .deterministic = call->deterministic};
    pyramid job = {.way = way};
    for (int level = 0; level < call->levels; level++) {
        one.input = call->features[level];
        one.grad_input = call->grad_features[level];
        one.spatial_scale = call->spatial_scales[level];
        if (!(one.spatial_scale > 0 && isfinite(one.spatial_scale)))
            rt_refuse_number(check, "an item of spatial_scales", one.spatial_scale,
                             "positive and finite");
        job.levels[level] = roi_align_plan(check, &one, way);
    }
    if (check->status)
        return check->status;
    job.dealing = rule_of(call);
    job.dealing.roi_count = job.levels[0].roi_count;
    return run(check, &job);
}

rtdet_status rt_multilevel_roi_align_forward(rt_check *check, const multilevel_roi_align_call *call)
{
    return pool(check, call, RT_FORWARD);
}

rtdet_status rt_multilevel_roi_align_backward(rt_check *check,
                                              const multilevel_roi_align_call *call)
{
    return pool(check, call, RT_BACKWARD);
}
