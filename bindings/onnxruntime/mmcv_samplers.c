/* mmcv's and mmdeploy's grid_sampler. It is older than ONNX's GridSample, to which it is handed. */
#include "node.h"

static const char *read_word(node_reading *reading, const char *name, const char *const words[3])
{
    const int32_t index = read_integer(reading, name);
    if (index >= 0 && index < 3)
        return words[index];
    refuse(&reading->outcome, "attribute %s is %d, but must be 0, 1 or 2", name, index);
    return "";
}

static void read_sampler(node_reading *reading, graph_node *node)
{
    static const char *const modes[] = {"bilinear", "nearest", "bicubic"};
    static const char *const paddings[] = {"zeros", "border", "reflection"};
    const char *mode = read_word(reading, "interpolation_mode", modes);
    const char *padding = read_word(reading, "padding_mode", paddings);
    const int64_t aligns_corners = read_integer(reading, "align_corners") != 0;

    node_outcome *outcome = &reading->outcome;
    ort_attribute *attributes[3] = {0};
    const char *type_names[] = {"T1", "T2"};
    const int types[] = {ORT_F32, ORT_F32};
    ort_succeeded(outcome, ort.create_attribute("mode", mode, (int)strlen(mode), ORT_TEXT_ATTRIBUTE,
                                                &attributes[0]));
    ort_succeeded(outcome, ort.create_attribute("padding_mode", padding, (int)strlen(padding),
                                                ORT_TEXT_ATTRIBUTE, &attributes[1]));
    if (ort_succeeded(outcome, ort.create_attribute("align_corners", &aligns_corners, 1,
                                                    ORT_INTEGER_ATTRIBUTE, &attributes[2])))
        ort_succeeded(outcome, ort.create_op(reading->info, "GridSample", "", 16, type_names, types,
                                             2, (const ort_attribute *const *)attributes, 3, 2, 1,
                                             &node->delegate));
    for (size_t at = 0; at < RT_COUNT(attributes); at++)
        if (attributes[at])
            ort.release_attribute(attributes[at]);
}

static void run_sampler(node_run *run, const graph_node *node)
{
    const rtdet_tensor *input = run->inputs[0], *grid = run->inputs[1];
    if (input->ndim != 4 || grid->ndim != 4 || grid->shape[0] != input->shape[0] ||
        grid->shape[3] != 2 || input->shape[2] == 0 || input->shape[3] == 0) {
        refuse(&run->outcome, "input and grid must be [n, c, h, w] with a pixel, and [n, y, x, 2]");
        return;
    }
    const int64_t shape[] = {input->shape[0], input->shape[1], grid->shape[1], grid->shape[2]};
    const ort_value *const inputs[] = {run->held_inputs[0].value, run->held_inputs[1].value};
    const rtdet_tensor *output = make_output(run, 0, shape, RT_COUNT(shape));
    if (output && element_count(output) > 0)
        ort_succeeded(&run->outcome, ort.invoke_op(run->context, node->delegate, inputs, 2,
                                                   &run->held_outputs[0].value, 1));
}

const node_kind mmcv_samplers[] = {
    {"grid_sampler", NULL, "FF", "F", read_sampler, run_sampler, .is_float32_only = true}, {0}};
