#include "ops/table.h"

#include <string.h>

const rtdet_op *rtdet_op_at(int32_t index)
{
    for (int32_t at = 0; rt_ops[at]; at++)
        if (at == index)
            return &rt_ops[at]->described;
    return NULL;
}

const rtdet_op *rtdet_op_find(const char *name)
{
    for (size_t at = 0; name && rt_ops[at]; at++)
        if (strcmp(rt_ops[at]->described.name, name) == 0)
            return &rt_ops[at]->described;
    return NULL;
}

/* Gives a list the tensors that the others leave over. */
static rtdet_status run(const rtdet_op *op, rt_check check, const rtdet_tensor *const *tensors,
                        int32_t count, const void *options)
{
    if (!op || !tensors)
        return rt_fail(RTDET_ERROR_ARGUMENT, "the operator or its array of tensors is NULL");
    int taken = 0, lists = 0;
    for (; taken < op->tensor_count; taken++) {
        if (check.results && op->tensors[taken].flags & RTDET_TENSOR_OUTPUT)
            break;
        lists += (op->tensors[taken].flags & RTDET_TENSOR_LIST) != 0;
    }
    if (lists ? count < taken - 1 : count != taken)
        return rt_fail(RTDET_ERROR_ARGUMENT, "%s: there are %d tensors, but must be %d%s", op->name,
                       count, taken - lists, lists ? " and a list's" : "");
    const int length = count - taken + 1;
    const void *arguments[RT_MAX_TENSORS] = {0};
    for (int at = 0; at < taken; at++) {
        const bool is_list = op->tensors[at].flags & RTDET_TENSOR_LIST;
        arguments[at] = is_list ? (const void *)tensors : *tensors;
        tensors += is_list ? length : 1;
    }
    check.list_length = &length;
    return ((const rt_op *)op)->run(&check, arguments, options);
}

rtdet_status rtdet_op_infer(const rtdet_op *op, const rtdet_tensor *const *inputs, int32_t count,
                            const int64_t *sizes, const void *options, rtdet_shape *outputs)
{
    if (op && !((const rt_op *)op)->can_infer)
        return rt_fail(RTDET_ERROR_ARGUMENT, "%s: a gradient has its tensor's shape", op->name);
    if (!outputs || (op && op->size_count > 0 && !sizes))
        return rt_fail(RTDET_ERROR_ARGUMENT, "op_infer: sizes or outputs is NULL");
    const rt_check check = {.shapes_only = true, .results = outputs, .sizes = sizes};
    return run(op, check, inputs, count, options);
}

rtdet_status rtdet_op_workspace(const rtdet_op *op, const rtdet_tensor *const *tensors,
                                int32_t count, const void *options, size_t *bytes)
{
    const rt_check check = {.shapes_only = true, .compares_devices = true, .bytes = bytes};
    return run(op, check, tensors, count, options);
}

rtdet_status rtdet_op_run(const rtdet_op *op, const rtdet_tensor *const *tensors, int32_t count,
                          const void *options, const rtdet_queue *queue)
{
    return run(op, *RT_CALL(queue), tensors, count, options);
}
