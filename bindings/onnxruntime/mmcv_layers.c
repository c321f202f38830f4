/* mmcv's and mmdeploy's nodes that are one call of an operator. */
#include <inttypes.h>

#include "node.h"
#include "rtdet/rtdet.h"

static void run_in_order(node_run *run, const graph_node *node)
{
    call_into_outputs(run, run->inputs, (int)strlen(node->kind->inputs), node->sizes);
}

static void read_sizes(node_reading *reading, graph_node *node, const char *height,
                       const char *width)
{
    node->sizes[0] = read_integer(reading, height);
    node->sizes[1] = read_integer(reading, width);
}

/* mmcv writes some counts as floats. */
static int32_t read_whole_float(node_reading *reading, const char *name)
{
    const double number = read_number(reading, name);
    const int32_t whole = number >= INT32_MIN && number <= INT32_MAX ? (int32_t)number : 0;
    if (whole != number)
        refuse(&reading->outcome, "attribute %s is %g, but must be an integer", name, number);
    return whole;
}

/* Convolution */

/* mmdeploy's unmasked node has each padding twice. */
static void read_padding(node_reading *reading, int32_t *padding)
{
    size_t count = 0;
    if (!is_found(ort.integers_attribute(reading->info, "padding", NULL, &count)) || count != 4) {
        read_integers(reading, "padding", padding, 2);
        return;
    }
    int32_t sides[4];
    read_integers(reading, "padding", sides, 4);
    if (sides[0] != sides[1] || sides[2] != sides[3])
        refuse(&reading->outcome, "attribute padding must be the same on opposite sides");
    padding[0] = sides[0];
    padding[1] = sides[2];
}

static void read_convolution(node_reading *reading, graph_node *node)
{
    rtdet_deform_conv_options *options = OPTIONS_OF(node);
    read_integers(reading, "stride", options->stride, 2);
    read_integers(reading, "dilation", options->dilation, 2);
    read_padding(reading, options->padding);
    node->groups = read_integer(reading, "groups");
    node->offset_groups = read_integer(reading, "deform_groups");
}

/* rtdet takes both numbers of groups from the shapes, where a mismatch would go unseen. */
static void expect_groups(node_run *run, const rtdet_tensor *input, const rtdet_tensor *offset,
                          const rtdet_tensor *weight)
{
    const graph_node *node = run->outcome.node;
    if (input->ndim != 4 || offset->ndim != 4 || weight->ndim != 4)
        return;
    const double taps = (double)weight->shape[2] * (double)weight->shape[3];
    if ((double)input->shape[1] != node->groups * (double)weight->shape[1])
        refuse(&run->outcome, "input has %" PRId64 " channels, which is not %d groups of %" PRId64,
               input->shape[1], node->groups, weight->shape[1]);
    if ((double)offset->shape[1] != 2 * taps * node->offset_groups)
        refuse(&run->outcome, "offset has %" PRId64 " channels, which is not %d groups of %.0f",
               offset->shape[1], node->offset_groups, 2 * taps);
}

static const rtdet_tensor *unless_empty(const rtdet_tensor *tensor)
{
    return tensor && element_count(tensor) > 0 ? tensor : NULL;
}

static void run_convolution(node_run *run, const graph_node *node)
{
    const rtdet_tensor *const *given = run->inputs;
    const rtdet_tensor *const inputs[] = {given[0], given[1], NULL, given[2], NULL};
    expect_groups(run, given[0], given[1], given[2]);
    call_into_outputs(run, inputs, RT_COUNT(inputs), node->sizes);
}

static void run_masked_convolution(node_run *run, const graph_node *node)
{
    expect_groups(run, run->inputs[0], run->inputs[1], run->inputs[3]);
    run->inputs[4] = unless_empty(run->inputs[4]);
    run_in_order(run, node);
}

/* Regions */

static int32_t read_convention(node_reading *reading)
{
    return read_integer(reading, "aligned") ? RTDET_ROI_ALIGNED : RTDET_ROI_UNALIGNED;
}

static void read_roi_align(node_reading *reading, graph_node *node)
{
    rtdet_roi_align_options *options = OPTIONS_OF(node);
    read_sizes(reading, node, "output_height", "output_width");
    options->spatial_scale = read_number(reading, "spatial_scale");
    options->sampling_ratio = read_integer(reading, "sampling_ratio");
    options->convention = read_convention(reading);
    options->pool =
        read_choice(reading, "mode", "avg", "max") ? RTDET_POOL_MAX : RTDET_POOL_AVERAGE;
}

static void read_pyramid(node_reading *reading, graph_node *node)
{
    rtdet_multilevel_roi_align_options *options = OPTIONS_OF(node);
    double scales[RTDET_MAX_LEVELS] = {0};
    read_sizes(reading, node, "output_height", "output_width");
    options->levels = read_numbers(reading, "featmap_strides", scales, 1, RTDET_MAX_LEVELS);
    for (int level = 0; level < options->levels; level++)
        scales[level] = 1 / scales[level];
    memcpy(node->options.bytes + sizeof *options, scales, sizeof scales);
    options->rule = RTDET_LEVELS_MMDET;
    options->canonical_size = read_integer(reading, "finest_scale");
    options->sampling_ratio = read_integer(reading, "sampling_ratio");
    options->convention = read_convention(reading);
    const double growth = read_number(reading, "roi_scale_factor");
    options->roi_scale = growth <= 0 ? 1 : growth;
    if (read_integer(reading, "pool_mode") != 1)
        refuse(&reading->outcome, "attribute pool_mode must be 1: a pyramid is only averaged");
}

/* Its RoIs come first. */
static void run_pyramid(node_run *run, const graph_node *node)
{
    const rtdet_tensor *inputs[MAX_TENSORS];
    for (int at = 0; at < run->input_count; at++)
        inputs[at] = run->inputs[(at + 1) % run->input_count];
    call_into_outputs(run, inputs, run->input_count, node->sizes);
}

static void read_rotated(node_reading *reading, graph_node *node)
{
    rtdet_roi_align_rotated_options *options = OPTIONS_OF(node);
    read_sizes(reading, node, "output_height", "output_width");
    options->spatial_scale = read_number(reading, "spatial_scale");
    options->sampling_ratio = read_integer(reading, "sampling_ratio");
    options->aligned = read_integer(reading, "aligned");
    options->angle = read_integer(reading, "clockwise") ? RTDET_RADIANS_CW : RTDET_RADIANS_CCW;
}

static void read_deformable_pool(node_reading *reading, graph_node *node)
{
    rtdet_deform_roi_pool_options *options = OPTIONS_OF(node);
    read_sizes(reading, node, "pooled_height", "pooled_width");
    options->spatial_scale = read_number(reading, "spatial_scale");
    options->offset_scale = read_number(reading, "gamma");
    options->sampling_ratio = read_whole_float(reading, "sampling_ratio");
}

static void run_deformable_pool(node_run *run, const graph_node *node)
{
    run->inputs[2] = unless_empty(run->inputs[2]);
    run_in_order(run, node);
}

static void read_precise_pool(node_reading *reading, graph_node *node)
{
    rtdet_precise_roi_pool_options *options = OPTIONS_OF(node);
    read_sizes(reading, node, "pooled_height", "pooled_width");
    options->spatial_scale = read_number(reading, "spatial_scale");
}

/* Other layers */

static void read_carafe(node_reading *reading, graph_node *node)
{
    rtdet_carafe_options *options = OPTIONS_OF(node);
    options->kernel_size = read_integer(reading, "kernel_size");
    options->groups = read_integer(reading, "group_size");
    options->scale_factor = read_whole_float(reading, "scale_factor");
}

static void read_refinement(node_reading *reading, graph_node *node)
{
    rtdet_rotated_feature_align_options *options = OPTIONS_OF(node);
    const int32_t points = read_integer(reading, "points");
    options->spatial_scale = read_number(reading, "spatial_scale");
    options->corners = points == 5;
    if (points != 1 && points != 5)
        refuse(&reading->outcome, "attribute points is %d, but must be 1 or 5", points);
}

/* Its boxes may have any shape that holds one for each pixel. */
static void run_refinement(node_run *run, const graph_node *node)
{
    const rtdet_tensor *features = run->inputs[0];
    const int64_t *sizes = run->held_inputs[0].shape;
    const int64_t shape[] = {sizes[0], sizes[2], sizes[3], 5};
    rtdet_tensor boxes = *run->inputs[1];
    boxes.ndim = RT_COUNT(shape);
    boxes.shape = shape;
    const bool fits = element_count(&boxes) == element_count(run->inputs[1]);
    const rtdet_tensor *const inputs[] = {features, fits ? &boxes : run->inputs[1]};
    call_into_outputs(run, inputs, RT_COUNT(inputs), node->sizes);
}

#define LAYER(type, function_name, letters, reader, runner) \
    {type, function_name "_forward", letters, "F", reader, runner, false, false}

const node_kind mmcv_layers[] = {
    LAYER("MMCVDeformConv2d", "deform_conv", "Faa", read_convolution, run_convolution),
    LAYER("MMCVModulatedDeformConv2d", "deform_conv", "Faaao", read_convolution,
          run_masked_convolution),
    LAYER("MMCVRoiAlign", "roi_align", "Fa", read_roi_align, run_in_order),
    LAYER("MMCVMultiLevelRoiAlign", "multilevel_roi_align", "aL", read_pyramid, run_pyramid),
    LAYER("MMCVRoIAlignRotated", "roi_align_rotated", "Fa", read_rotated, run_in_order),
    LAYER("MMCVDeformRoIPool", "deform_roi_pool", "Fao", read_deformable_pool, run_deformable_pool),
    LAYER("PrRoIPool", "precise_roi_pool", "Fa", read_precise_pool, run_in_order),
    LAYER("MMCVMultiScaleDeformableAttention", "ms_deform_attn", "Faaaa", NULL, run_in_order),
    LAYER("MMCVCARAFE", "carafe", "Fa", read_carafe, run_in_order),
    LAYER("MMCVCARAFENaive", "carafe", "Fa", read_carafe, run_in_order),
    LAYER("MMCVRotatedFeatureAlign", "rotated_feature_align", "Fa", read_refinement,
          run_refinement),
    {0}};
