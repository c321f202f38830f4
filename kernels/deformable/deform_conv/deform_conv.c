/* Deformable convolution: the last checks, and the choice of the device. */
#include "kernels/generated/deform_conv.h"

#include "kernels/deformable/deform_conv/deform_conv_gpu.h"
#include "ops/gpu_call.h"

RT_HOST_VERSIONS(conv_forward_cpu, conv_params);
RT_HOST_VERSIONS(conv_backward_cpu, conv_params);

static void expect_output_side(rt_check *check, const deform_conv_call *call, int axis)
{
    const char *side = axis == RT_Y ? "height" : "width";
    const int padded = call->input.shape[2 + axis] + 2 * call->padding[axis];
    const int reach = call->dilation[axis] * (call->weight.shape[2 + axis] - 1) + 1;
    rt_expect(check, padded >= reach,
              "input has a padded %s of %d, but must have the %d that the kernel spans", side,
              padded, reach);
    const int wanted = (padded - reach) / call->stride[axis] + 1,
              given = call->offset.shape[2 + axis];
    rt_expect(check, given == wanted, "offset has a %s of %d, but must have the output's %d", side,
              given, wanted);
}

static int common_divisor(int a, int b)
{
    while (b) {
        const int rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static void plan_packings(rt_check *check, conv_params *p, const rt_operand *input,
                          const rt_operand *weight, const rt_operand *output)
{
    const int channels = input->shape[1], vector = 16 / (int)rt_type_size(input->view.type);
    const int segment = common_divisor(weight->shape[1], channels / p->offset_groups);
    const double limit = (double)RT_MAX_SIZE, taps = p->taps.value;
    rt_expect(check,
              (double)channels * taps * 16 < limit && (double)output->shape[1] * vector < limit,
              "weight has %d x %d channels and %d taps, but that is too many for one call",
              weight->shape[0], channels, p->taps.value);
    const double places = (input->shape[2] + 4.0) * (input->shape[3] + 1.0) * p->offset_groups;
    const double points = (double)output->shape[2] * output->shape[3] * taps * p->offset_groups;
    rt_expect(check, places < limit && points < limit,
              "input has images of %d x %d, but one must have under 2^31 pixels and samples, over "
              "all offset groups",
              input->shape[2], input->shape[3]);
    if (check->status)
        return;
    p->input = rt_plan_padded_packing(rt_tensor_of(input), 1, segment, vector);
    p->weight = rt_plan_padded_packing(rt_tensor_of(weight), 0, segment, vector);
    p->output =
        rt_plan_padded_packing(rt_tensor_of(output), 0, output->shape[1] / p->groups, vector);
}

static rtdet_status run(rt_check *check, const conv_params *p, const conv_request *request)
{
    if (check->status ||
        !rt_is_ready(check, check->shapes_only ? conv_workspace_size(p, request) : 0))
        return check->status;
    if (!rt_on_host(check))
        return conv_run_on_gpu(check, p, request);
    rt_expect(check, p->input.places <= RT_MAX_SIZE,
              "input has over 2^31 pixels, but on the host must have fewer");
    if (check->status)
        return check->status;
    const int type = p->input.tensor.view.type;
    return rt_host_status(request->way == RT_FORWARD ? conv_forward_cpu[type](check, p)
                                                     : conv_backward_cpu[type](check, p));
}

static rtdet_status convolve(rt_check *check, const deform_conv_call *call, rt_direction way)
{
    expect_output_side(check, call, RT_Y);
    expect_output_side(check, call, RT_X);
    rt_expect(check, call->mask.is_given || !call->grad_mask.is_given, "mask is NULL");
    rt_expect(check, !call->mask.is_given || call->q == call->p / 2,
              "mask has %d channels, but must have half the offset's %d", call->q, call->p);
    conv_params p = {.offset = call->offset.view,
                     .mask = call->mask.view,
                     .bias = call->bias.view,
                     .grad_input = call->grad_input.view,
                     .grad_offset = call->grad_offset.view,
                     .grad_mask = call->grad_mask.view,
                     .grad_weight = call->grad_weight.view,
                     .grad_bias = call->grad_bias.view,
                     .stride = {call->stride[RT_Y], call->stride[RT_X]},
                     .padding = {call->padding[RT_Y], call->padding[RT_X]},
                     .dilation = {call->dilation[RT_Y], call->dilation[RT_X]},
                     .groups = call->i > 0 ? call->c / call->i : 1,
                     .offset_groups = call->p / (2 * call->kh * call->kw),
                     .is_flat_at_edge = call->flat_at_edge,
                     .taps = rt_make_radix(call->kh * call->kw),
                     .kernel_width = rt_make_radix(call->kw)};
    plan_packings(check, &p, &call->input, &call->weight,
                  way == RT_FORWARD ? &call->output : &call->grad_output);
    const conv_request request = {.way = way,
                                  .allows_tf32 = call->allow_tf32,
                                  .is_deterministic = call->deterministic,
                                  .wants_input = call->grad_input.elements > 0,
                                  .wants_points =
                                      call->grad_offset.elements + call->grad_mask.elements > 0,
                                  .wants_weight = call->grad_weight.elements > 0,
                                  .wants_bias = call->grad_bias.elements > 0};
    return run(check, &p, &request);
}

rtdet_status rt_deform_conv_forward(rt_check *check, const deform_conv_call *call)
{
    return convolve(check, call, RT_FORWARD);
}

rtdet_status rt_deform_conv_backward(rt_check *check, const deform_conv_call *call)
{
    return convolve(check, call, RT_BACKWARD);
}
