/* Multi-level RoIAlign: deal the RoIs to the levels, then run RoIAlign on each. */
#include "rtdet/multilevel_roi_align.h"

#include <math.h>
#include <stdlib.h>

#include "kernels/regions/roi_align/roi_align_call.h"
#include "ops/gpu_call.h"

typedef struct pyramid {
    rt_direction way;
    roi_level_params dealing;
    roi_align_params levels[RTDET_MAX_LEVELS];
} pyramid;

static roi_level_params expect_rule(rt_check *check,
                                    const rtdet_multilevel_roi_align_options *options)
{
    rt_expect(check, options->levels > 0 && options->levels <= RTDET_MAX_LEVELS,
              "there are %d levels, but must be from 1 to %d", options->levels, RTDET_MAX_LEVELS);
    rt_expect(check, options->spatial_scales != NULL, "spatial_scales is NULL");
    rt_expect_choice(check, "rule", options->rule, 3, "RTDET_LEVELS_*");
    rt_expect(check, options->canonical_size > 0 && isfinite(options->canonical_size),
              "canonical_size is %g, but must be positive and finite", options->canonical_size);
    rt_expect(check, options->roi_scale >= 0 && isfinite(options->roi_scale),
              "roi_scale is %g, but must be finite and not negative", options->roi_scale);
    const bool is_mmdet = options->rule == RTDET_LEVELS_MMDET;
    return (roi_level_params){.levels = check->status ? 0 : options->levels,
                              .offset = options->convention == RTDET_ROI_PLUS_ONE,
                              .canonical_level = is_mmdet ? 0 : options->canonical_level,
                              .canonical_size = options->canonical_size,
                              .inner_margin = is_mmdet                                   ? 1e-6
                                              : options->rule == RTDET_LEVELS_DETECTRON2 ? 1e-8
                                                                                         : 0,
                              .outer_margin = options->rule == RTDET_LEVELS_TORCHVISION ? 1e-6 : 0,
                              .roi_scale = options->roi_scale > 0 ? options->roi_scale : 1};
}

static void expect_levels(rt_check *check, const rtdet_tensor *const *maps,
                          const rtdet_tensor *rois, const rtdet_tensor *pooled,
                          const rtdet_multilevel_roi_align_options *options, pyramid *job)
{
    rt_expect(check, maps != NULL, "%s is NULL",
              job->way == RT_FORWARD ? "features" : "grad_features");
    for (int level = 0; maps && !check->status && level < job->dealing.levels; level++) {
        const rtdet_roi_align_options own = {sizeof own,
                                             options->spatial_scales[level],
                                             options->sampling_ratio,
                                             options->convention,
                                             RTDET_POOL_AVERAGE,
                                             options->deterministic};
        job->levels[level] = roi_align_expect(check, job->way, maps[level], rois, pooled, &own);
        rt_expect(check, job->levels[level].images == job->levels[0].images,
                  "input has %d images, but must have the %d of level 0", job->levels[level].images,
                  job->levels[0].images);
        if (check->status)
            rt_set_error("level %d: %s", level, rt_last_error());
    }
    if (check->status)
        return;
    job->dealing.rois = job->levels[0].rois;
    job->dealing.roi_count = job->levels[0].roi_count;
    if (options->rule != RTDET_LEVELS_MMDET)
        job->dealing.first_level = (int)lround(-log2(job->levels[0].scale));
}

static rtdet_status pool_levels(const rt_check *check, pyramid *job, int real)
{
    const rt_i64 list_size = 5ll * job->dealing.roi_count * (rt_i64)rt_type_size(real);
    rtdet_status status = RTDET_OK;
    for (int level = 0; level < job->dealing.levels && !status; level++) {
        roi_align_params *p = &job->levels[level];
        p->rois = (rt_view){
            list_size ? (char *)job->dealing.dealt + level * list_size : NULL, {5, 1}, real};
        p->is_one_level = 1;
        status = job->way == RT_FORWARD ? roi_align_run_forward(check, p)
                                        : roi_align_run_backward(check, p);
    }
    return status;
}

static rtdet_status run(rt_check *check, pyramid *job)
{
    roi_level_params *dealing = &job->dealing;
    const int real = rt_real_type(job->levels[0].map.view.type);
    const size_t dealt_size =
        5 * (size_t)dealing->levels * (size_t)dealing->roi_count * rt_type_size(real);
    /* The levels take turns with the start of the workspace. */
    size_t room = 0, workspace_size = 0;
    for (int level = 0; job->way == RT_BACKWARD && level < dealing->levels; level++) {
        const size_t own = roi_align_backward_room(&job->levels[level]);
        room = own > room ? own : room;
    }
    rt_reserve(&workspace_size, (rt_i64)room);
    const rt_i64 dealt = rt_reserve(&workspace_size, (rt_i64)dealt_size);
    if (!rt_is_ready(check, workspace_size))
        return check->status;
    if (dealt_size == 0)
        return pool_levels(check, job, real);

    if (rt_on_host(check)) {
        if (!(dealing->dealt = malloc(dealt_size)))
            return rt_out_of_memory();
        (real == RT_F64 ? roi_deal_cpu_f64 : roi_deal_cpu_f32)(dealing);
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

static rtdet_status pool(rt_check *check, rt_direction way, const rtdet_tensor *const *maps,
                         const rtdet_tensor *rois, const rtdet_tensor *pooled,
                         const rtdet_multilevel_roi_align_options *theirs)
{
    rtdet_multilevel_roi_align_options options = {0};
    rt_expect_options(check, theirs, &options, sizeof options,
                      RT_END_OF(rtdet_multilevel_roi_align_options, deterministic));
    pyramid job = {.way = way, .dealing = expect_rule(check, &options)};
    expect_levels(check, maps, rois, pooled, &options, &job);
    return rt_blame(way == RT_FORWARD ? "multilevel_roi_align" : "multilevel_roi_align backward",
                    check->status ? check->status : run(check, &job));
}

rtdet_status rtdet_multilevel_roi_align_forward(const rtdet_tensor *const *features,
                                                const rtdet_tensor *rois,
                                                const rtdet_tensor *output,
                                                const rtdet_multilevel_roi_align_options *options,
                                                const rtdet_queue *queue)
{
    return pool(RT_CALL(queue), RT_FORWARD, features, rois, output, options);
}

rtdet_status rtdet_multilevel_roi_align_forward_workspace(
    const rtdet_tensor *const *features, const rtdet_tensor *rois, const rtdet_tensor *output,
    const rtdet_multilevel_roi_align_options *options, size_t *bytes)
{
    return pool(RT_QUERY(bytes), RT_FORWARD, features, rois, output, options);
}

rtdet_status rtdet_multilevel_roi_align_backward(const rtdet_tensor *grad_output,
                                                 const rtdet_tensor *rois,
                                                 const rtdet_tensor *const *grad_features,
                                                 const rtdet_multilevel_roi_align_options *options,
                                                 const rtdet_queue *queue)
{
    return pool(RT_CALL(queue), RT_BACKWARD, grad_features, rois, grad_output, options);
}

rtdet_status rtdet_multilevel_roi_align_backward_workspace(
    const rtdet_tensor *grad_output, const rtdet_tensor *rois,
    const rtdet_tensor *const *grad_features, const rtdet_multilevel_roi_align_options *options,
    size_t *bytes)
{
    return pool(RT_QUERY(bytes), RT_BACKWARD, grad_features, rois, grad_output, options);
}
