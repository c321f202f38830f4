/* Describes each form of deformable attention to the kernels. */
#include "kernels/generated/ms_deform_attn.h"

#include "kernels/deformable/ms_deform_attn/attention_call.h"

static point_view points_of(const rt_operand *points)
{
    return (point_view){points->view, points->last_stride};
}

static attention_params params_of(const ms_deform_attn_call *call, const rt_view *output)
{
    const rt_i64 *stride = output->stride;
    return (attention_params){.value = call->value.view,
                              .grad_value = call->grad_value.view,
                              .output = {output->data,
                                         {stride[0], stride[1], stride[2] * call->d, stride[2]},
                                         output->type},
                              .shapes = call->spatial_shapes.view,
                              .starts = call->level_start_index.view,
                              .locations = points_of(&call->sampling_locations),
                              .weights = points_of(&call->attention_weights),
                              .grad_locations = points_of(&call->grad_sampling_locations),
                              .grad_weights = points_of(&call->grad_attention_weights),
                              .images = call->m > 0 ? call->n : 0,
                              .rows = call->s,
                              .queries = call->q,
                              .channels = call->d,
                              .level_count = call->l,
                              .heads = rt_make_radix(call->m),
                              .level_points = rt_make_radix(call->p),
                              .query_points = call->l * call->p};
}

rtdet_status rt_ms_deform_attn_forward(rt_check *check, const ms_deform_attn_call *call)
{
    return attention_forward(check, params_of(call, &call->output.view));
}

rtdet_status rt_ms_deform_attn_backward(rt_check *check, const ms_deform_attn_call *call)
{
    return attention_backward(check, params_of(call, &call->grad_output.view),
                              call->grad_value.is_given, call->deterministic);
}

/* Puts a dimension of one level before the points. */
static rt_operand with_one_level(rt_operand points)
{
    points.last_stride = points.view.stride[4];
    points.view.stride[4] = points.view.stride[3];
    return points;
}

static attention_params uneven_params_of(const ms_deform_attn_uneven_call *call,
                                         const rt_view *output)
{
    const ms_deform_attn_call even = {
        .n = call->n,
        .s = call->s,
        .m = call->m,
        .d = call->d,
        .l = call->l,
        .q = call->q,
        .p = call->p,
        .value = call->value,
        .grad_value = call->grad_value,
        .spatial_shapes = call->spatial_shapes,
        .level_start_index = call->level_start_index,
        .sampling_locations = with_one_level(call->sampling_locations),
        .attention_weights = with_one_level(call->attention_weights),
        .grad_sampling_locations = with_one_level(call->grad_sampling_locations),
        .grad_attention_weights = with_one_level(call->grad_attention_weights)};
    attention_params p = params_of(&even, output);
    /* With no levels, a table that is never read still marks the call as uneven. */
    p.point_counts = call->l > 0 ? call->level_points.view : call->sampling_locations.view;
    p.query_points = call->p;
    return p;
}

rtdet_status rt_ms_deform_attn_uneven_forward(rt_check *check,
                                              const ms_deform_attn_uneven_call *call)
{
    return attention_forward(check, uneven_params_of(call, &call->output.view));
}

rtdet_status rt_ms_deform_attn_uneven_backward(rt_check *check,
                                               const ms_deform_attn_uneven_call *call)
{
    return attention_backward(check, uneven_params_of(call, &call->grad_output.view),
                              call->grad_value.is_given, call->deterministic);
}

static int windows_along(const attention_grid *grid, int axis)
{
    const int room = grid->size[axis] + 2 * grid->padding[axis] -
                     grid->dilation[axis] * (grid->kernel_size[axis] - 1);
    return room > 0 ? (room - 1) / grid->stride[axis] + 1 : 0;
}

static attention_params grid_params_of(const deform_aggregate_call *call, const rt_view *output)
{
    const ms_deform_attn_call one_level = {
        .n = call->n,
        .s = call->s,
        .m = call->m,
        .d = call->d,
        .l = 1,
        .q = call->q,
        .p = call->p,
        .value = call->value,
        .grad_value = call->grad_value,
        .sampling_locations = with_one_level(call->offsets),
        .attention_weights = with_one_level(call->weights),
        .grad_sampling_locations = with_one_level(call->grad_offsets),
        .grad_attention_weights = with_one_level(call->grad_weights)};
    attention_params p = params_of(&one_level, output);
    p.grid = (attention_grid){.is_used = 1,
                              .size = {call->height, call->width},
                              .kernel_size = {call->kernel_size[RT_Y], call->kernel_size[RT_X]},
                              .stride = {call->stride[RT_Y], call->stride[RT_X]},
                              .padding = {call->padding[RT_Y], call->padding[RT_X]},
                              .dilation = {call->dilation[RT_Y], call->dilation[RT_X]},
                              .skipped_tap = call->skip_centre ? call->p / 2 : call->p,
                              .kernel_height = rt_make_radix(call->kernel_size[RT_Y]),
                              .offset_scale = call->offset_scale};
    p.grid.output_height = windows_along(&p.grid, RT_Y);
    p.grid.output_width = rt_make_radix(windows_along(&p.grid, RT_X));
    return p;
}

static attention_params checked_grid_params(rt_check *check, const deform_aggregate_call *call,
                                            const rt_view *output)
{
    const attention_params p = grid_params_of(call, output);
    const int *kernel = call->kernel_size, taps = kernel[RT_Y] * kernel[RT_X] - call->skip_centre;
    const int rows = windows_along(&p.grid, RT_Y), columns = windows_along(&p.grid, RT_X);
    rt_expect(check, !call->skip_centre || (kernel[RT_Y] & kernel[RT_X] & 1),
              "kernel_size is (%d, %d), but must be odd to have a centre to skip", kernel[RT_Y],
              kernel[RT_X]);
    rt_expect(check, call->p == taps,
              "offsets has %d points, but must have one for each of %d taps", call->p, taps);
    rt_expect(check, call->q == (rt_i64)rows * columns,
              "offsets has %d queries, but must have one for each of %d x %d windows", call->q,
              rows, columns);
    return p;
}

rtdet_status rt_deform_aggregate_forward(rt_check *check, const deform_aggregate_call *call)
{
    const attention_params p = checked_grid_params(check, call, &call->output.view);
    return attention_forward(check, p);
}

rtdet_status rt_deform_aggregate_backward(rt_check *check, const deform_aggregate_call *call)
{
    const attention_params p = checked_grid_params(check, call, &call->grad_output.view);
    return attention_backward(check, p, call->grad_value.is_given, call->deterministic);
}
