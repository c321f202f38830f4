/* The nodes of the domain "rtdet": one for each forward function in the table of operators.
 *
 * Its inputs are the function's, then its sizes, then the tensors of its list. Its attributes are
 * the options. */
#include <stdio.h>

#include "node.h"

static void read_option(node_reading *reading, graph_node *node, const rtdet_op_option *option)
{
    char *field = node->options.bytes + option->offset;
    int32_t integers[2] = {0};
    double numbers[16] = {0};
    if (option->type == RTDET_OPTION_NUMBER || option->type == RTDET_OPTION_NUMBER_LIST) {
        const bool is_list = option->type == RTDET_OPTION_NUMBER_LIST;
        read_numbers(reading, option->name, numbers, is_list ? 1 : option->count, option->count);
        memcpy(is_list ? node->options.bytes + node->op->options_size : field, numbers,
               (size_t)option->count * sizeof *numbers);
    } else if (option->type == RTDET_OPTION_INTEGER || has_attribute(reading, option->name)) {
        read_integers(reading, option->name, integers, option->count);
        memcpy(field, integers, (size_t)option->count * sizeof *integers);
    }
}

static void read_options(node_reading *reading, graph_node *node)
{
    for (int at = 0; at < node->op->option_count; at++)
        read_option(reading, node, &node->op->options[at]);
}

static int count_single_inputs(const rtdet_op *op)
{
    int count = 0;
    for (int at = 0; at < op->tensor_count; at++)
        count += !(op->tensors[at].flags & (RTDET_TENSOR_OUTPUT | RTDET_TENSOR_LIST));
    return count;
}

static void run_function(node_run *run, const graph_node *node)
{
    const rtdet_op *op = node->op;
    const int singles = count_single_inputs(op);
    const rtdet_tensor *inputs[MAX_TENSORS];
    int64_t sizes[MAX_SIZES];
    int count = 0, next = 0;
    for (int at = 0; at < op->size_count; at++)
        sizes[at] = *(const int64_t *)run->inputs[singles + at]->data;
    for (int at = 0; !(op->tensors[at].flags & RTDET_TENSOR_OUTPUT); at++) {
        if (!(op->tensors[at].flags & RTDET_TENSOR_LIST))
            inputs[count++] = run->inputs[next++];
        else
            for (int item = singles + op->size_count; item < run->input_count; item++)
                inputs[count++] = run->inputs[item];
    }
    call_into_outputs(run, inputs, count, sizes);
}

static size_t length_without(const char *text, const char *ending)
{
    const size_t length = strlen(text), cut = strlen(ending);
    return length > cut && strcmp(text + length - cut, ending) == 0 ? length - cut : length;
}

bool describe_function(const rtdet_op *op, node_kind *kind, kind_texts *texts)
{
    if (length_without(op->name, "_backward") < strlen(op->name))
        return false;
    snprintf(texts->name, sizeof texts->name, "%.*s", (int)length_without(op->name, "_forward"),
             op->name);
    char *letter = texts->inputs;
    bool has_list = false;
    for (int at = 0; !(op->tensors[at].flags & RTDET_TENSOR_OUTPUT); at++) {
        if (op->tensors[at].flags & RTDET_TENSOR_LIST)
            has_list = true;
        else
            *letter++ = op->tensors[at].flags & RTDET_TENSOR_OPTIONAL ? 'o' : 'a';
    }
    memset(letter, 's', (size_t)op->size_count);
    letter[op->size_count] = has_list ? 'l' : '\0';
    /* Options can decide an output's type, and ONNX Runtime lets only the inputs' types do so. */
    *kind = (node_kind){texts->name,
                        op->name,
                        texts->inputs,
                        "l",
                        read_options,
                        run_function,
                        .is_host_only = strcmp(op->name, "nms_match") == 0};
    return true;
}
