/* Deformable convolution: check, and choose the device. */
#include "rtdet/deform_conv.h"

#include "kernels/deformable/deform_conv/deform_conv_gpu.h"
#include "kernels/regions/roi_check.h"
#include "ops/gpu_call.h"

/* With these, a tap's position fits an int. */
#define MAX_KERNEL_SIDE (1 << 10)
#define MAX_SPACING (1 << 16)

typedef struct conv_tensors {
    const rtdet_tensor *input, *offset, *mask, *weight, *bias;
    const rtdet_tensor *output; /* or its gradient */
    const rtdet_tensor *grad_input, *grad_offset, *grad_mask, *grad_weight, *grad_bias;
} conv_tensors;

static void expect_pair(rt_check *check, const char *name, const int32_t *given, int least,
                        int *pair)
{
    rt_expect(
        check, rt_min(given[0], given[1]) >= least && rt_max(given[0], given[1]) <= MAX_SPACING,
        "%s is (%d, %d), but must be from %d to %d", name, given[0], given[1], least, MAX_SPACING);
    pair[RT_Y] = given[0];
    pair[RT_X] = given[1];
}

static conv_request expect_options(rt_check *check, rt_direction way,
                                   const rtdet_deform_conv_options *theirs, conv_params *p)
{
    rtdet_deform_conv_options options = {0};
    rt_expect_options(check, theirs, &options, sizeof options,
                      RT_END_OF(rtdet_deform_conv_options, deterministic));
    expect_pair(check, "stride", options.stride, 1, p->stride);
    expect_pair(check, "padding", options.padding, 0, p->padding);
    expect_pair(check, "dilation", options.dilation, 1, p->dilation);
    p->is_flat_at_edge = options.flat_at_edge != 0;
    return (conv_request){.way = way,
                          .allows_tf32 = options.allow_tf32 != 0,
                          .is_deterministic = options.deterministic != 0};
}

static int expect_groups(rt_check *check, const int *input, const int *weight)
{
    const int groups = weight[1] > 0 ? input[1] / weight[1] : 1;
    rt_expect(check, groups > 0 && groups * weight[1] == input[1],
              "input has %d channels, but must have a multiple of the weight's %d", input[1],
              weight[1]);
    rt_expect(check, weight[0] % rt_max(groups, 1) == 0,
              "weight has %d output channels, but must have equally many for each of %d groups",
              weight[0], groups);
    rt_expect(check, weight[2] > 0 && weight[3] > 0,
              "weight has a kernel of %d x %d, but must have a tap", weight[2], weight[3]);
    return groups;
}

static int expect_output_side(rt_check *check, const conv_params *p, int axis, int input,
                              int kernel)
{
    if (check->status)
        return 0;
    const int padded = input + 2 * p->padding[axis], reach = p->dilation[axis] * (kernel - 1) + 1;
    rt_expect(check, padded >= reach,
              "input has a padded %s of %d, but must have the %d that the kernel spans",
              axis == RT_Y ? "height" : "width", padded, reach);
    return (padded - reach) / p->stride[axis] + 1;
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

/* An absent gradient gives an empty view. */
static rt_view expect_gradient(rt_check *check, const rtdet_tensor *tensor, const char *name,
                               rt_rule rule, const rt_operand *model, bool *is_wanted)
{
    if (!tensor)
        return (rt_view){0};
    rule.name = name;
    rule.is_output = true;
    const rt_operand gradient = rt_expect_like(check, tensor, rule, model);
    *is_wanted |= gradient.elements > 0;
    return gradient.view;
}

static void plan_packings(rt_check *check, conv_params *p, const rt_operand *input,
                          const rt_operand *weight, const rt_operand *output)
{
    const int channels = input->shape[1], vector = 16 / (int)rt_type_size(input->view.type);
    const int segment = common_divisor(weight->shape[1], channels / p->offset_groups);
    const double limit = (double)-RT_ANY_SIZE, taps = p->taps.value;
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

static void expect_tensors(rt_check *check, const conv_tensors *given, conv_request *request,
                           conv_params *p)
{
    const rt_operand input = roi_expect_map(check, RT_FORWARD, given->input);
    const rt_rule map_rule = {NULL, RT_ONLY(input.view.type), 4, "[n, c, h, w]", {0}, false};
    const int64_t side = RT_UP_TO(MAX_KERNEL_SIDE);
    const rt_rule weight_rule = {
        "weight", map_rule.types, 4, "[o, c / g, kh, kw]", {RT_ANY_SIZE, RT_ANY_SIZE, side, side},
        false};
    const rt_operand weight = rt_expect_tensor(check, given->weight, &weight_rule);
    p->groups = expect_groups(check, input.shape, weight.shape);
    p->taps = rt_make_radix(weight.shape[2] * weight.shape[3]);
    p->kernel_width = rt_make_radix(weight.shape[3]);
    const int images = input.shape[0], taps = p->taps.value;
    const int height = expect_output_side(check, p, RT_Y, input.shape[2], weight.shape[2]);
    const int width = expect_output_side(check, p, RT_X, input.shape[3], weight.shape[3]);

    const rt_rule offset_rule = {
        "offset", RT_FLOATS, 4, "[n, 2 d t, ho, wo]", {images, RT_ANY_SIZE, height, width}, false};
    const rt_operand offset = rt_expect_tensor(check, given->offset, &offset_rule);
    p->offset_groups = offset.shape[1] / (2 * taps);
    rt_expect(check, p->offset_groups > 0 && offset.shape[1] % (2 * taps) == 0,
              "offset has %d channels, but must have a multiple of %d: two for each tap",
              offset.shape[1], 2 * taps);
    rt_expect(check, input.shape[1] % rt_max(p->offset_groups, 1) == 0,
              "input has %d channels, but must have equally many for each of %d offset groups",
              input.shape[1], p->offset_groups);
    const rt_rule mask_rule = {
        "mask", RT_FLOATS, 4, "[n, d t, ho, wo]", {images, offset.shape[1] / 2, height, width},
        false};
    const rt_operand mask = given->mask || given->grad_mask
                                ? rt_expect_tensor(check, given->mask, &mask_rule)
                                : (rt_operand){0};
    const rt_rule bias_rule = {"bias", RT_FLOATS, 1, "[o]", {weight.shape[0]}, false};
    if (given->bias)
        p->bias = rt_expect_tensor(check, given->bias, &bias_rule).view;
    const bool is_forward = request->way == RT_FORWARD;
    const rt_operand output = rt_expect_tensor(check, given->output,
                                               &(rt_rule){is_forward ? "output" : "grad_output",
                                                          map_rule.types,
                                                          4,
                                                          "[n, o, ho, wo]",
                                                          {images, weight.shape[0], height, width},
                                                          is_forward});

    p->offset = offset.view;
    p->mask = mask.view;
    p->grad_input = expect_gradient(check, given->grad_input, "grad_input", map_rule, &input,
                                    &request->wants_input);
    p->grad_offset = expect_gradient(check, given->grad_offset, "grad_offset", offset_rule, &offset,
                                     &request->wants_points);
    p->grad_mask = expect_gradient(check, given->grad_mask, "grad_mask", mask_rule, &mask,
                                   &request->wants_points);
    p->grad_weight = expect_gradient(check, given->grad_weight, "grad_weight", weight_rule, &weight,
                                     &request->wants_weight);
    p->grad_bias = expect_gradient(check, given->grad_bias, "grad_bias", bias_rule, &weight,
                                   &request->wants_bias);
    if (!check->status)
        plan_packings(check, p, &input, &weight, &output);
}

static rtdet_status run(rt_check *check, const conv_params *p, const conv_request *request)
{
    static conv_cpu *const on_host[][4] = {RT_HOST_FUNCTIONS(conv_forward_cpu),
                                           RT_HOST_FUNCTIONS(conv_backward_cpu)};
    if (check->status ||
        !rt_is_ready(check, check->shapes_only ? conv_workspace_size(p, request) : 0))
        return check->status;
    if (!rt_on_host(check))
        return conv_run_on_gpu(check, p, request);
    rt_expect(check, p->input.places <= -RT_ANY_SIZE,
              "input has over 2^31 pixels, but on the host must have fewer");
    return check->status ? check->status
                         : rt_host_status(on_host[request->way][p->input.tensor.view.type](p));
}

static rtdet_status convolve(rt_check *check, rt_direction way, conv_tensors given,
                             const rtdet_deform_conv_options *options)
{
    conv_params p = {0};
    conv_request request = expect_options(check, way, options, &p);
    expect_tensors(check, &given, &request, &p);
    return rt_blame(way == RT_FORWARD ? "deform_conv" : "deform_conv backward",
                    run(check, &p, &request));
}

rtdet_status rtdet_deform_conv_forward(const rtdet_tensor *input, const rtdet_tensor *offset,
                                       const rtdet_tensor *mask, const rtdet_tensor *weight,
                                       const rtdet_tensor *bias, const rtdet_tensor *output,
                                       const rtdet_deform_conv_options *options,
                                       const rtdet_queue *queue)
{
    return convolve(RT_CALL(queue), RT_FORWARD,
                    (conv_tensors){input, offset, mask, weight, bias, .output = output}, options);
}

rtdet_status
rtdet_deform_conv_forward_workspace(const rtdet_tensor *input, const rtdet_tensor *offset,
                                    const rtdet_tensor *mask, const rtdet_tensor *weight,
                                    const rtdet_tensor *bias, const rtdet_tensor *output,
                                    const rtdet_deform_conv_options *options, size_t *bytes)
{
    return convolve(RT_QUERY(bytes), RT_FORWARD,
                    (conv_tensors){input, offset, mask, weight, bias, .output = output}, options);
}

rtdet_status
rtdet_deform_conv_backward(const rtdet_tensor *grad_output, const rtdet_tensor *input,
                           const rtdet_tensor *offset, const rtdet_tensor *mask,
                           const rtdet_tensor *weight, const rtdet_tensor *grad_input,
                           const rtdet_tensor *grad_offset, const rtdet_tensor *grad_mask,
                           const rtdet_tensor *grad_weight, const rtdet_tensor *grad_bias,
                           const rtdet_deform_conv_options *options, const rtdet_queue *queue)
{
    return convolve(RT_CALL(queue), RT_BACKWARD,
                    (conv_tensors){input, offset, mask, weight, NULL, grad_output, grad_input,
                                   grad_offset, grad_mask, grad_weight, grad_bias},
                    options);
}

rtdet_status rtdet_deform_conv_backward_workspace(
    const rtdet_tensor *grad_output, const rtdet_tensor *input, const rtdet_tensor *offset,
    const rtdet_tensor *mask, const rtdet_tensor *weight, const rtdet_tensor *grad_input,
    const rtdet_tensor *grad_offset, const rtdet_tensor *grad_mask, const rtdet_tensor *grad_weight,
    const rtdet_tensor *grad_bias, const rtdet_deform_conv_options *options, size_t *bytes)
{
    return convolve(RT_QUERY(bytes), RT_BACKWARD,
                    (conv_tensors){input, offset, mask, weight, NULL, grad_output, grad_input,
                                   grad_offset, grad_mask, grad_weight, grad_bias},
                    options);
}
