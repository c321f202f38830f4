#include "ops/check.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "rtdet/rotated.h"
#include "runtime/context.h"

static const struct element_type {
    uint8_t code, bits;
    const char *name;
} element_types[] = {
    [RT_F16] = {RTDET_FLOAT, 16, "float16"}, [RT_BF16] = {RTDET_BFLOAT, 16, "bfloat16"},
    [RT_F32] = {RTDET_FLOAT, 32, "float32"}, [RT_F64] = {RTDET_FLOAT, 64, "float64"},
    [RT_I32] = {RTDET_INT, 32, "int32"},     [RT_I64] = {RTDET_INT, 64, "int64"}};

/* Far more than any memory holds, and small enough that offsets in bytes cannot overflow. */
#define MAX_ELEMENTS ((int64_t)1 << 56)

size_t rt_type_size(int type)
{
    return element_types[type].bits / 8u;
}

void rt_refuse(rt_check *check, const char *format, ...)
{
    if (check->status)
        return;
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    check->status = rt_fail(RTDET_ERROR_ARGUMENT, "%s", message);
}

void rt_expect_choice(rt_check *check, const char *name, int value, int count, const char *choices)
{
    rt_expect(check, value >= 0 && value < count, "%s is %d, but must be one of %s", name, value,
              choices);
}

double rt_expect_angle(rt_check *check, int convention)
{
    static const double quarter_turns[] = {[RTDET_RADIANS_CW] = -1.5707963267948966,
                                           [RTDET_RADIANS_CCW] = 1.5707963267948966,
                                           [RTDET_DEGREES_CW] = -90,
                                           [RTDET_DEGREES_CCW] = 90};
    rt_expect(check, convention > 0 && convention < (int)RT_COUNT(quarter_turns),
              "angle is %d, but must be one of RTDET_RADIANS_* and RTDET_DEGREES_*", convention);
    return check->status ? 1 : quarter_turns[convention];
}

bool rt_is_ready(rt_check *check, size_t workspace_size)
{
    if (!check->shapes_only)
        return !check->status;
    rt_expect(check, check->bytes != NULL, "bytes is NULL");
    if (check->bytes && !check->status)
        *check->bytes = workspace_size;
    return false;
}

void rt_expect_options(rt_check *check, const void *theirs, void *ours, size_t size,
                       size_t first_size)
{
    if (!check->status)
        check->status = rt_read_struct("options", theirs, ours, size, first_size);
}

static int expect_type(rt_check *check, rtdet_dtype dtype, const rt_rule *rule)
{
    for (int type = 0; type < (int)RT_COUNT(element_types); type++)
        if (element_types[type].code == dtype.code && element_types[type].bits == dtype.bits &&
            dtype.lanes == 1 && rule->types & RT_ONLY(type))
            return type;

    static const char *const kinds[] = {"int",    "uint",    "float", "handle",
                                        "bfloat", "complex", "bool"};
    rt_buffer text = {0};
    rt_appendf(&text, "%s%d", dtype.code < RT_COUNT(kinds) ? kinds[dtype.code] : "unknown",
               dtype.bits);
    if (dtype.lanes != 1)
        rt_appendf(&text, " with %d lanes", dtype.lanes);
    const char *separator = ", but must be ";
    for (unsigned type = 0; type < RT_COUNT(element_types); type++) {
        if (rule->types & RT_ONLY(type)) {
            rt_appendf(&text, "%s%s", separator, element_types[type].name);
            separator = " or ";
        }
    }
    check->status = rt_fail(RTDET_ERROR_DTYPE, "%s is %s", rule->name, rt_text(&text));
    rt_buffer_free(&text);
    return 0;
}

static void fail_shape(rt_check *check, const rtdet_tensor *tensor, const rt_rule *rule, int dim)
{
    rt_buffer text = {0};
    for (int i = 0; i < tensor->ndim; i++)
        rt_appendf(&text, "%s%" PRId64, i ? ", " : "", tensor->shape[i]);
    rt_appendf(&text, "], but must be %s", rule->layout);
    if (dim >= 0)
        rt_appendf(&text, " with %s%" PRId64 " in dimension %d",
                   rule->shape[dim] < 0 ? "0 to " : "", imaxabs(rule->shape[dim]), dim);
    rt_refuse(check, "%s has shape [%s", rule->name, rt_text(&text));
    rt_buffer_free(&text);
}

static rt_i64 *stride_of(rt_operand *operand, int dim)
{
    return dim < RT_MAX_DIMS ? &operand->view.stride[dim] : &operand->last_stride;
}

static void expect_shape(rt_check *check, const rtdet_tensor *tensor, const rt_rule *rule,
                         rt_operand *operand)
{
    if (tensor->ndim != rule->ndim) {
        fail_shape(check, tensor, rule, -1);
        return;
    }
    double contiguous_stride = 1;
    operand->elements = 1;
    for (int dim = tensor->ndim - 1; dim >= 0 && !check->status; dim--) {
        const int64_t size = tensor->shape[dim], wanted = rule->shape[dim];
        if (wanted < 0 ? size < 0 || size > -wanted : size != wanted) {
            fail_shape(check, tensor, rule, dim);
            return;
        }
        const int64_t stride = tensor->strides ? tensor->strides[dim] : operand->elements;
        const double reach = (double)stride * (double)size;
        contiguous_stride *= (double)size;
        rt_expect(
            check,
            contiguous_stride < (double)MAX_ELEMENTS &&
                (size <= 1 || (reach < (double)MAX_ELEMENTS && -reach < (double)MAX_ELEMENTS)),
            "%s has sizes or strides that no memory could hold", rule->name);
        operand->shape[dim] = (int)size;
        *stride_of(operand, dim) = size > 1 ? stride : 0;
        operand->elements *= check->status ? 0 : size;
    }
}

static void describe_device(char *text, size_t size, rtdet_device device)
{
    if (device.type == RTDET_DEVICE_HOST)
        snprintf(text, size, "the host");
    else if (device.id == RT_ANY_GPU)
        snprintf(text, size, "a GPU");
    else
        snprintf(text, size, "GPU %d", device.id);
}

static void expect_device(rt_check *check, rtdet_device device, const char *name)
{
    if (device.type == RTDET_DEVICE_HOST || device.type == RTDET_DEVICE_CUDA_HOST)
        device = (rtdet_device){RTDET_DEVICE_HOST, 0};
    else if (device.type == RTDET_DEVICE_CUDA_MANAGED) /* whose id DLPack sets to 0 on any GPU */
        device = (rtdet_device){RTDET_DEVICE_CUDA, device.id ? device.id : RT_ANY_GPU};
    else if (device.type != RTDET_DEVICE_CUDA)
        rt_refuse(check,
                  "%s is on a device of DLPack type %d, but must be on the host or "
                  "an NVIDIA GPU",
                  name, device.type);

    const bool is_same_type = device.type == check->device.type;
    if (!check->first_name || (is_same_type && check->device.id == RT_ANY_GPU)) {
        check->first_name = name;
        check->device = device;
    } else if (!is_same_type || (device.id != check->device.id && device.id != RT_ANY_GPU)) {
        char here[32], there[32];
        describe_device(here, sizeof here, device);
        describe_device(there, sizeof there, check->device);
        rt_refuse(check, "%s is on %s, but must be with %s, on %s", name, here, check->first_name,
                  there);
    }
}

static void expect_memory(rt_check *check, const rtdet_tensor *tensor, const rt_rule *rule,
                          rt_operand *operand)
{
    expect_device(check, tensor->device, rule->name);
    if (operand->elements == 0)
        return;
    rt_expect(check, tensor->data != NULL, "%s has elements, but its data is NULL", rule->name);
    if (check->status)
        return;
    operand->view.data = (char *)tensor->data + tensor->byte_offset;
    const size_t size = rt_type_size(operand->view.type);
    rt_expect(check, ((uintptr_t)operand->view.data & (size - 1)) == 0,
              "%s starts at %p, but must be aligned to its %zu-byte elements", rule->name,
              operand->view.data, size);
    for (int dim = 0; rule->is_output && dim < rule->ndim; dim++)
        rt_expect(check, operand->shape[dim] == 1 || *stride_of(operand, dim) != 0,
                  "%s has stride 0 in dimension %d, but an output's elements must be apart",
                  rule->name, dim);
}

rt_operand rt_expect_tensor(rt_check *check, const rtdet_tensor *tensor, const rt_rule *rule)
{
    rt_operand operand = {0};
    rt_expect(check, tensor != NULL, "%s is NULL", rule->name);
    if (!tensor || check->status)
        return operand;
    rt_expect(check, tensor->ndim == 0 || (tensor->ndim > 0 && tensor->ndim <= 64 && tensor->shape),
              "%s has %d dimensions and shape %p, but must be %s", rule->name, tensor->ndim,
              (const void *)tensor->shape, rule->layout);
    if (!check->status)
        operand.view.type = expect_type(check, tensor->dtype, rule);
    if (!check->status)
        expect_shape(check, tensor, rule, &operand);
    if (!check->status && !check->shapes_only)
        expect_memory(check, tensor, rule, &operand);
    return check->status ? (rt_operand){0} : operand;
}

rt_operand rt_expect_like(rt_check *check, const rtdet_tensor *tensor, rt_rule rule,
                          const rt_operand *model)
{
    for (int dim = 0; dim < rule.ndim; dim++)
        rule.shape[dim] = model->shape[dim];
    return rt_expect_tensor(check, tensor, &rule);
}

rt_operand rt_expect_per_image(rt_check *check, const rtdet_tensor *tensor, rt_rule rule,
                               const char *batch_layout, bool batched, int64_t images)
{
    if (batched) {
        rule.shape[2] = rule.shape[1];
        rule.shape[1] = rule.shape[0];
        rule.shape[0] = images;
        rule.ndim++;
        rule.layout = batch_layout;
        return rt_expect_tensor(check, tensor, &rule);
    }
    const rt_operand one = rt_expect_tensor(check, tensor, &rule);
    return (rt_operand){{one.view.data, {0, one.view.stride[0], one.view.stride[1]}, one.view.type},
                        {1, one.shape[0], one.shape[1]},
                        one.elements,
                        0};
}
