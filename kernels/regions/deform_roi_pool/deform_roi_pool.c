/* Deformable RoI pooling: check, and hand over to the sampling frame. */
#include "rtdet/deform_roi_pool.h"

#include <math.h>

#include "kernels/regions/sampling_call.h"

#define MAX_GROUP_SIZE 1024
#define MAX_SECTIONS (1 << 16)

SAMPLING_OPERATOR(deform_roi_pool);

static sampling_call expect_options(rt_check *check, rt_direction way,
                                    const rtdet_deform_roi_pool_options *theirs)
{
    rtdet_deform_roi_pool_options options = {0};
    rt_expect_options(check, theirs, &options, sizeof options,
                      RT_END_OF(rtdet_deform_roi_pool_options, deterministic));
    roi_expect_scale(check, options.spatial_scale);
    roi_expect_sampling_ratio(check, options.sampling_ratio);
    rt_expect(check, isfinite(options.offset_scale), "offset_scale is %g, but must be finite",
              options.offset_scale);
    rt_expect(check, options.group_size >= 0 && options.group_size <= MAX_GROUP_SIZE,
              "group_size is %d, but must be from 0 to %d", options.group_size, MAX_GROUP_SIZE);
    rt_expect(check, options.group_size == 0 || options.sampling_ratio > 0,
              "sampling_ratio is %d, but must be positive in the position-sensitive form",
              options.sampling_ratio);
    const int side = check->status ? 1 : rt_max(options.group_size, 1);
    return (sampling_call){.way = way,
                           .is_deterministic = options.deterministic != 0,
                           .params = {.scale = options.spatial_scale,
                                      .shift_scale = options.offset_scale,
                                      .sampling_ratio = options.sampling_ratio,
                                      .group_size = options.group_size,
                                      .channel_step = side * side}};
}

/* [k, sections x (x, y), rows, columns] as the frame's shifts, which have y first. */
static rt_tensor shifts_of(const rt_operand *offset)
{
    const rt_view *view = &offset->view;
    const rt_i64 *stride = view->stride;
    char *first_y =
        view->data ? (char *)view->data + stride[1] * (rt_i64)rt_type_size(view->type) : NULL;
    return (rt_tensor){
        {first_y, {stride[0], 2 * stride[1], -stride[1], stride[2], stride[3]}, view->type},
        {offset->shape[0], offset->shape[1] / 2, 2, offset->shape[2], offset->shape[3]}};
}

static void expect_offsets(rt_check *check, sampling_call *call, const rtdet_tensor *offset,
                           const rtdet_tensor *grad_offset)
{
    const int *pooled = call->pooled.shape;
    const int64_t side = RT_UP_TO(ROI_MAX_POOLED_SIDE);
    rt_rule rule = {"offset", RT_FLOATS, 4, "[k, 2, ph, pw]", {pooled[0], 2, pooled[2], pooled[3]},
                    false};
    if (call->params.group_size > 0)
        rule = (rt_rule){"offset",
                         RT_FLOATS,
                         4,
                         "[k, 2 q, rows, columns]",
                         {pooled[0], RT_UP_TO(2 * MAX_SECTIONS), side, side},
                         false};
    const rt_operand shifts = rt_expect_tensor(check, offset, &rule);
    const int sections = shifts.shape[1] / 2;
    rt_expect(check, sections > 0 && shifts.shape[1] % 2 == 0 && pooled[1] % sections == 0,
              "offset has %d channels, but must have two for each of some equal runs of the "
              "output's %d",
              shifts.shape[1], pooled[1]);
    rt_expect(check, shifts.elements > 0 || call->pooled.elements == 0,
              "offset has %d x %d cells, but must have at least one", shifts.shape[2],
              shifts.shape[3]);
    call->params.shifts = shifts_of(&shifts);
    call->params.sections = sections;
    rule.name = "grad_offset";
    rule.is_output = true;
    if (grad_offset) {
        const rt_operand gradient = rt_expect_like(check, grad_offset, rule, &shifts);
        call->params.grad_shifts = shifts_of(&gradient).view;
    }
}

static rtdet_status pool(rt_check *check, rt_direction way, const rtdet_tensor *input,
                         const rtdet_tensor *rois, const rtdet_tensor *offset,
                         const rtdet_tensor *pooled, const rtdet_tensor *grad_input,
                         const rtdet_tensor *grad_offset,
                         const rtdet_deform_roi_pool_options *options)
{
    sampling_call call = expect_options(check, way, options);
    const rt_operand *map =
        sampling_expect_maps(check, &call, input, grad_input, grad_offset != NULL);
    const int step = call.params.channel_step;
    rt_expect(check, map->shape[1] % step == 0,
              "input has %d channels, but must have a multiple of group_size squared, %d",
              map->shape[1], step);
    const rt_operand boxes = roi_expect_rois(check, rois, 5);
    call.params.rois = boxes.view;
    call.pooled = roi_expect_pooled(check, way, pooled, map, boxes.shape[0], map->shape[1] / step);
    if (offset || grad_offset)
        expect_offsets(check, &call, offset, grad_offset);
    return sampling_run(check, &deform_roi_pool, &call);
}

rtdet_status rtdet_deform_roi_pool_forward(const rtdet_tensor *input, const rtdet_tensor *rois,
                                           const rtdet_tensor *offset, const rtdet_tensor *output,
                                           const rtdet_deform_roi_pool_options *options,
                                           const rtdet_queue *queue)
{
    return pool(RT_CALL(queue), RT_FORWARD, input, rois, offset, output, NULL, NULL, options);
}

rtdet_status
rtdet_deform_roi_pool_forward_workspace(const rtdet_tensor *input, const rtdet_tensor *rois,
                                        const rtdet_tensor *offset, const rtdet_tensor *output,
                                        const rtdet_deform_roi_pool_options *options, size_t *bytes)
{
    return pool(RT_QUERY(bytes), RT_FORWARD, input, rois, offset, output, NULL, NULL, options);
}

rtdet_status rtdet_deform_roi_pool_backward(
    const rtdet_tensor *grad_output, const rtdet_tensor *input, const rtdet_tensor *rois,
    const rtdet_tensor *offset, const rtdet_tensor *grad_input, const rtdet_tensor *grad_offset,
    const rtdet_deform_roi_pool_options *options, const rtdet_queue *queue)
{
    return pool(RT_CALL(queue), RT_BACKWARD, input, rois, offset, grad_output, grad_input,
                grad_offset, options);
}

rtdet_status rtdet_deform_roi_pool_backward_workspace(
    const rtdet_tensor *grad_output, const rtdet_tensor *input, const rtdet_tensor *rois,
    const rtdet_tensor *offset, const rtdet_tensor *grad_input, const rtdet_tensor *grad_offset,
    const rtdet_deform_roi_pool_options *options, size_t *bytes)
{
    return pool(RT_QUERY(bytes), RT_BACKWARD, input, rois, offset, grad_output, grad_input,
                grad_offset, options);
}
