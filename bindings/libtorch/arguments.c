/* Takes a kernel's arguments from torch's stack, and makes sizes and options of them. */
#include "call.h"

/* An undefined tensor is C++'s other way to say None. */
static void take_item(argument *taken, int type, torch_value item)
{
    bool is_kept = taken->length < MAX_ITEMS, is_defined = true;
    if (type == (TENSOR | OPTIONAL))
        torch.is_defined(item.tensor, &is_defined);
    if (is_kept && is_defined)
        taken->items[taken->length] = item;
    else if (type & TENSOR)
        torch.release(item.tensor);
    taken->length += is_defined;
}

static void take_list(argument *taken, int type, torch_list *list)
{
    size_t length = 0;
    torch.list_length(list, &length);
    for (size_t at = 0; at < length; at++) {
        torch_value item = {0};
        torch.list_item(list, at, &item);
        take_item(taken, type, item);
    }
    torch.free_list(list);
}

bool take_arguments(form_call *call, const torch_value *stack)
{
    bool good = true;
    for (int at = 0; at < call->form->parameter_count; at++) {
        const form_parameter *parameter = &call->form->parameters[at];
        argument *taken = &call->arguments[at];
        taken->length = 0;
        if (parameter->type & LIST) {
            take_list(taken, parameter->type, stack[at].list);
        } else if (!(parameter->type & OPTIONAL)) {
            take_item(taken, parameter->type, stack[at]);
        } else if (stack[at].optional) {
            take_item(taken, parameter->type, *stack[at].optional);
            torch.free_optional(stack[at].optional);
        }
        if (good && taken->length > MAX_ITEMS)
            good = fail(call, "%s has %zu items, but must have %d at most", parameter->name,
                        taken->length, MAX_ITEMS);
    }
    return good;
}

void release_arguments(form_call *call)
{
    for (int at = 0; at < call->form->parameter_count; at++) {
        const argument *taken = &call->arguments[at];
        for (size_t item = 0; item < taken->length && item < MAX_ITEMS; item++)
            if (call->form->parameters[at].type & TENSOR)
                torch.release(taken->items[item].tensor);
    }
}

/* 0 if the tensor has too few dimensions, which the operator then refuses. */
static int64_t size_before_end(torch_tensor *tensor, int distance)
{
    int64_t ndim, *shape;
    if (torch.ndim(tensor, &ndim) || torch.shape(tensor, &shape) || ndim < distance)
        return 0;
    return shape[ndim - distance];
}

/* Returns how many values there are. A double holds every integer that an operator accepts. */
static int read_source(const form_call *call, const form_source *source, double *values)
{
    values[0] = source->otherwise;
    if (source->kind == CONSTANT)
        return 1;
    const argument *given = &call->arguments[source->argument];
    const int type = call->form->parameters[source->argument].type;
    if (source->kind == DIMENSION)
        values[0] = (double)size_before_end(given->items[0].tensor, source->begin);
    else if (source->kind != ITEMS)
        values[0] = (double)given->length;
    if (source->kind != ITEMS || (type & OPTIONAL && given->length == 0))
        return 1;
    int count = 0;
    for (int at = source->begin; at < source->end && at < (int)given->length; at++)
        values[count++] =
            type & NUMBER ? given->items[at].number : (double)given->items[at].integer;
    return count;
}

static bool as_integer(form_call *call, const char *name, double value, int32_t *integer)
{
    if (value < INT32_MIN || value > INT32_MAX)
        return fail(call, "%s is %.0f, which is out of range", name, value);
    *integer = (int32_t)value;
    return true;
}

static bool read_option(form_call *call, const rtdet_op_option *option, const form_source *source)
{
    double values[MAX_ITEMS] = {0};
    const int count = read_source(call, source, values);
    const bool is_list = option->type == RTDET_OPTION_NUMBER_LIST;
    if (!is_list && count != option->count)
        return fail(call, "%s has %d items, but must have %d", option->name, count, option->count);
    char *field = call->options.bytes + (is_list ? call->op->options_size : option->offset);
    if (is_list || option->type == RTDET_OPTION_NUMBER) {
        memcpy(field, values, (size_t)option->count * sizeof *values);
        return true;
    }
    for (int at = 0; at < count; at++, field += sizeof(int32_t)) {
        int32_t integer = 0;
        if (!as_integer(call, option->name, values[at], &integer))
            return false;
        memcpy(field, &integer, sizeof integer);
    }
    return true;
}

bool read_sizes_and_options(form_call *call)
{
    const rtdet_op *op = call->op;
    for (int at = 0; at < op->size_count; at++) {
        double values[MAX_ITEMS];
        int32_t size = 0;
        read_source(call, &call->form->sizes[at], values);
        if (!as_integer(call, op->sizes[at], values[0], &size))
            return false;
        call->sizes[at] = size;
    }
    call->options = (packed_options){.bytes = {0}};
    call->options.struct_size = op->options_size;
    for (int at = 0; at < call->form->option_count; at++)
        if (!read_option(call, &op->options[at], &call->form->options[at]))
            return false;
    link_options(op, &call->options);
    return true;
}
