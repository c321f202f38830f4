#include "ops/check.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "runtime/context.h"

static const struct element_type {
    uint8_t code;
    const char *name;
} element_types[] = {[RT_F16] = {RTDET_FLOAT, "float16"}, [RT_BF16] = {RTDET_BFLOAT, "bfloat16"},
                     [RT_F32] = {RTDET_FLOAT, "float32"}, [RT_F64] = {RTDET_FLOAT, "float64"},
                     [RT_I32] = {RTDET_INT, "int32"},     [RT_I64] = {RTDET_INT, "int64"},
                     [RT_I8] = {RTDET_INT, "int8"},       [RT_I16] = {RTDET_INT, "int16"},
                     [RT_U8] = {RTDET_UINT, "uint8"},     [RT_U16] = {RTDET_UINT, "uint16"},
                     [RT_U32] = {RTDET_UINT, "uint32"},   [RT_U64] = {RTDET_UINT, "uint64"},
                     [RT_BOOL] = {RTDET_BOOL, "bool"}};

/* Far more than any memory holds, and small enough that offsets in bytes cannot overflow. */
#define MAX_ELEMENTS ((double)((int64_t)1 << 56))

const rtdet_tensor rt_omitted = {0};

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

void rt_refuse_number(rt_check *check, const char *name, double value, const char *rule)
{
    if (isnan(value))
        rt_refuse(check, "%s is NaN, but must be %s", name, rule);
    rt_refuse(check, "%s is %.10g, but must be %s", name, value, rule);
}

static void refuse_sizes(rt_check *check, const char *name, const int64_t *shape, int ndim,
                         const char *rule)
{
    rt_buffer text = {0};
    for (int dim = 0; dim < ndim; dim++)
        rt_appendf(&text, "%s%" PRId64, dim ? ", " : "", shape[dim]);
    rt_refuse(check, "%s has shape [%s], but must be %s", name, rt_text(&text), rule);
    rt_buffer_free(&text);
}

void rt_refuse_shape(rt_check *check, const char *name, const rt_operand *operand, const char *rule)
{
    int64_t shape[RT_MAX_DIMS + 1];
    for (int dim = 0; dim < operand->ndim; dim++)
        shape[dim] = operand->shape[dim];
    refuse_sizes(check, name, shape, operand->ndim, rule);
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
    check->status = rt_read_struct("options", theirs, ours, size, first_size);
}

static void refuse_type(rt_check *check, const char *name, rtdet_dtype dtype, unsigned types)
{
    static const char *const kinds[] = {"int",    "uint",    "float", "handle",
                                        "bfloat", "complex", "bool"};
    rt_buffer text = {0};
    rt_appendf(&text, "%s%d", dtype.code < RT_COUNT(kinds) ? kinds[dtype.code] : "unknown",
               dtype.bits);
    if (dtype.lanes != 1)
        rt_appendf(&text, " with %d lanes", dtype.lanes);
    const char *separator = ", but must be ";
    for (unsigned type = 0; type < RT_COUNT(element_types); type++) {
        if (types & RT_ONLY(type)) {
            rt_appendf(&text, "%s%s", separator, element_types[type].name);
            separator = " or ";
        }
    }
    check->status = rt_fail(RTDET_ERROR_DTYPE, "%s is %s", name, rt_text(&text));
    rt_buffer_free(&text);
}

static unsigned allowed_types(const rt_check *check, unsigned types)
{
    return types != RT_SAME ? types : check->same_types ? check->same_types : RT_FLOATS;
}

static int expect_type(rt_check *check, const char *name, rtdet_dtype dtype, unsigned types)
{
    const unsigned allowed = allowed_types(check, types);
    for (int type = 0; type < (int)RT_COUNT(element_types); type++) {
        if (element_types[type].code == dtype.code && 8 * rt_type_size(type) == dtype.bits &&
            dtype.lanes == 1 && allowed & RT_ONLY(type)) {
            check->same_types = types == RT_SAME ? RT_ONLY(type) : check->same_types;
            return type;
        }
    }
    refuse_type(check, name, dtype, allowed);
    return 0;
}

/* The sizes of a call's struct follow each other. */
static const char **settler_of(rt_check *check, size_t offset)
{
    return &check->settled_by[offset / sizeof(int) % RT_MAX_SIZES];
}

static int *size_at(void *call, size_t offset)
{
    return (int *)((char *)call + offset);
}

void rt_settle_size(rt_check *check, void *call, size_t offset, const char *name, int64_t size)
{
    rt_expect(check, size >= 0 && size <= RT_MAX_SIZE,
              "%s is %" PRId64 ", but must be from 0 to %d", name, size, RT_MAX_SIZE);
    *size_at(call, offset) = check->status ? 0 : (int)size;
    *settler_of(check, offset) = name;
}

/* The size that a dimension must have, or -1 if that is still open. */
static int wanted_size(rt_check *check, void *call, rt_dim dim)
{
    if (dim.size == RT_FIXED)
        return dim.limit;
    return *settler_of(check, (size_t)dim.size) ? *size_at(call, (size_t)dim.size) : -1;
}

static void refuse_layout(rt_check *check, const rt_rule *rule, const rtdet_tensor *tensor,
                          const char *detail)
{
    const char *layout = rule->layout;
    if (rule->flags & RT_BATCHED && !check->is_batch)
        layout += rule->ndim > 1 ? strlen("b, ") : strlen("b");
    char text[192];
    snprintf(text, sizeof text, "[%s]%s", layout, *layout ? detail : " or [1]");
    refuse_sizes(check, rule->name, tensor->shape, tensor->ndim, text);
}

/* Returns the number of dimensions that the tensor leaves out. */
static int expect_named_sizes(rt_check *check, void *call, const rt_rule *rule,
                              const rtdet_tensor *tensor)
{
    if (rule->flags & RT_BATCHED && !check->knows_batch) {
        check->knows_batch = true;
        check->is_batch = tensor->ndim == rule->ndim;
    }
    const int skipped = rule->flags & RT_BATCHED && !check->is_batch;
    if (skipped)
        rt_settle_size(check, call, (size_t)rule->dims[0].size, "b", 1);
    if (rule->ndim == skipped && tensor->ndim == 1 && tensor->shape[0] == 1)
        return 0;
    if (tensor->ndim != rule->ndim - skipped)
        refuse_layout(check, rule, tensor, "");
    for (int at = 0; at < tensor->ndim && !check->status; at++) {
        const rt_dim dim = rule->dims[at + skipped];
        const int wanted = wanted_size(check, call, dim);
        const int64_t size = tensor->shape[at];
        if (wanted < 0 ? size < 0 || size > dim.limit : size != wanted) {
            const char *model = dim.size == RT_FIXED ? NULL : *settler_of(check, (size_t)dim.size);
            char detail[96];
            snprintf(detail, sizeof detail, " with %s%d in dimension %d%s%s",
                     wanted < 0 ? "0 to " : "", wanted < 0 ? dim.limit : wanted, at,
                     model ? ", to match " : "", model ? model : "");
            refuse_layout(check, rule, tensor, detail);
        } else if (wanted < 0) {
            *size_at(call, (size_t)dim.size) = (int)size;
            *settler_of(check, (size_t)dim.size) = rule->name;
        }
    }
    return skipped;
}

static void expect_any_sizes(rt_check *check, const rt_rule *rule, const rtdet_tensor *tensor,
                             const rt_operand *operand)
{
    const rt_operand *model = rule->flags & RT_ANY_SHAPE ? check->any_shape : NULL;
    bool fits = model ? tensor->ndim == model->ndim : tensor->ndim <= RT_MAX_DIMS;
    for (int dim = 0; fits && dim < tensor->ndim; dim++)
        fits = model ? tensor->shape[dim] == model->shape[dim]
                     : tensor->shape[dim] >= 0 && tensor->shape[dim] <= RT_MAX_SIZE;
    if (!fits)
        refuse_sizes(check, rule->name, tensor->shape, tensor->ndim,
                     model ? rule->layout : "of up to 5 dimensions, each under 2^31");
    else if (rule->flags & RT_ANY_SHAPE && !model)
        check->any_shape = operand;
}

static rt_i64 *stride_of(rt_operand *operand, int dim)
{
    return dim < RT_MAX_DIMS ? &operand->view.stride[dim] : &operand->last_stride;
}

static void expect_strides(rt_check *check, const char *name, const rtdet_tensor *tensor,
                           int skipped, rt_operand *operand)
{
    double elements = 1;
    operand->ndim = tensor->ndim + skipped;
    operand->shape[0] = skipped;
    operand->elements = 1;
    for (int dim = tensor->ndim - 1; dim >= 0; dim--) {
        const int64_t size = tensor->shape[dim];
        const int64_t stride = tensor->strides ? tensor->strides[dim] : operand->elements;
        elements *= (double)size;
        if (elements >= MAX_ELEMENTS ||
            (size > 1 && fabs((double)stride * (double)size) >= MAX_ELEMENTS)) {
            rt_refuse(check, "%s has sizes or strides that no memory could hold", name);
            return;
        }
        operand->shape[dim + skipped] = (int)size;
        *stride_of(operand, dim + skipped) = size > 1 ? stride : 0;
        operand->elements *= size;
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

static void expect_memory(rt_check *check, const rt_rule *rule, const rtdet_tensor *tensor,
                          rt_operand *operand)
{
    expect_device(check, tensor->device, rule->name);
    if (operand->elements == 0)
        return;
    rt_expect(check, tensor->data != NULL, "%s has elements, but its data is NULL", rule->name);
    if (check->status)
        return;
    operand->view.data = (char *)tensor->data + tensor->byte_offset;
    const unsigned size = rt_type_size(operand->view.type);
    rt_expect(check, ((uintptr_t)operand->view.data & (size - 1)) == 0,
              "%s starts at %p, but must be aligned to its %u-byte elements", rule->name,
              operand->view.data, size);
    for (int dim = 0; rule->flags & RT_OUTPUT && tensor->strides && dim < tensor->ndim; dim++)
        rt_expect(check, tensor->shape[dim] == 1 || tensor->strides[dim] != 0,
                  "%s has stride 0 in dimension %d, but an output's elements must be apart",
                  rule->name, dim);
}

static void infer_result(rt_check *check, void *call, const rt_rule *rule, unsigned types)
{
    int type = types == RT_TRUTHS ? RT_BOOL : RT_I64;
    while (!(allowed_types(check, types) & RT_ONLY(type)))
        type--;
    rtdet_shape *result = check->results++;
    *result =
        (rtdet_shape){.dtype = {element_types[type].code, (uint8_t)(8 * rt_type_size(type)), 1}};
    if (rule->flags & RT_ANY_SHAPE)
        for (; result->ndim < check->any_shape->ndim; result->ndim++)
            result->sizes[result->ndim] = check->any_shape->shape[result->ndim];
    for (int dim = rule->flags & RT_BATCHED && !check->is_batch; dim < rule->ndim; dim++)
        result->sizes[result->ndim++] = wanted_size(check, call, rule->dims[dim]);
}

void rt_expect_tensor(rt_check *check, void *call, const rt_rule *rule, unsigned types,
                      const rtdet_tensor *tensor, rt_operand *operand)
{
    if (!check->status && check->results && rule->flags & RT_OUTPUT) {
        infer_result(check, call, rule, types);
        return;
    }
    rt_expect(check, tensor || rule->flags & RT_OPTIONAL, "%s is NULL", rule->name);
    if (!tensor || tensor == &rt_omitted || check->status)
        return;
    rt_expect(check, tensor->ndim == 0 || (tensor->ndim > 0 && tensor->ndim <= 64 && tensor->shape),
              "%s has %d dimensions and shape %p, which makes no tensor", rule->name, tensor->ndim,
              (const void *)tensor->shape);
    if (!check->status)
        operand->view.type = expect_type(check, rule->name, tensor->dtype, types);
    int skipped = 0;
    if (!check->status && rule->flags & (RT_ANY_SHAPE | RT_OWN_SHAPE))
        expect_any_sizes(check, rule, tensor, operand);
    else if (!check->status)
        skipped = expect_named_sizes(check, call, rule, tensor);
    if (!check->status)
        expect_strides(check, rule->name, tensor, skipped, operand);
    if (!check->status && !check->shapes_only)
        expect_memory(check, rule, tensor, operand);
    else if (!check->status && check->compares_devices && tensor->device.type != 0)
        expect_device(check, tensor->device, rule->name);
    operand->is_given = 1;
}

void rt_expect_list(rt_check *check, void *call, const rt_rule *rule, unsigned types,
                    const void *pointers, rt_operand *operands, int length, int own)
{
    const rtdet_tensor *const *list = (const rtdet_tensor *const *)pointers;
    rt_expect(check, list != NULL, "%s is NULL", rule->name);
    rt_expect(check, !check->list_length || *check->list_length == length,
              "%s has a length of %d, but must have %d, as the options say", rule->name,
              *check->list_length, length);
    for (int item = 0; list && item < length && !check->status; item++) {
        for (int dim = own; dim < rule->ndim; dim++)
            *settler_of(check, (size_t)rule->dims[dim].size) = NULL;
        rt_expect_tensor(check, call, rule, types, list[item], &operands[item]);
        if (check->status)
            rt_set_error("item %d of %s", item, rt_last_error());
    }
}
