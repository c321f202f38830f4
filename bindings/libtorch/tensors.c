/* Describes torch's tensors to the C API, and has torch allocate new ones. */
#include <pthread.h>

#include "call.h"

/* torch does not promise its numbers for types, so they are asked for. */
static struct known_type {
    const char *query;
    rtdet_dtype ours;
    int32_t theirs;
} known_types[] = {
#define TYPE(name, code, bits) {"aoti_torch_dtype_" #name, {code, bits, 1}, 0}
    TYPE(float32, RTDET_FLOAT, 32), TYPE(int64, RTDET_INT, 64),
    TYPE(float16, RTDET_FLOAT, 16), TYPE(bfloat16, RTDET_BFLOAT, 16),
    TYPE(float64, RTDET_FLOAT, 64), TYPE(bool, RTDET_BOOL, 8),
    TYPE(int8, RTDET_INT, 8),       TYPE(int16, RTDET_INT, 16),
    TYPE(int32, RTDET_INT, 32),     TYPE(uint8, RTDET_UINT, 8),
    TYPE(uint16, RTDET_UINT, 16),   TYPE(uint32, RTDET_UINT, 32),
    TYPE(uint64, RTDET_UINT, 64)};
enum { TYPE_COUNT = sizeof known_types / sizeof *known_types };

static void ask_for_types(void)
{
    for (int at = 0; at < TYPE_COUNT; at++) {
        int32_t (*query)(void);
        void *address = find_function("libtorch_cpu.so", known_types[at].query);
        memcpy((void *)&query, (const void *)&address, sizeof address);
        known_types[at].theirs = query ? query() : NONE;
    }
}

static const struct known_type *find_type(int32_t theirs, rtdet_dtype ours)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, ask_for_types);
    for (const struct known_type *type = known_types; type < known_types + TYPE_COUNT; type++)
        if (type->theirs == theirs ||
            (type->ours.code == ours.code && type->ours.bits == ours.bits))
            return type;
    return NULL;
}

static bool describe(form_call *call, const char *name, torch_tensor *tensor, rtdet_tensor *result)
{
    bool is_defined = false;
    int32_t device, index, dtype;
    if (torch.is_defined(tensor, &is_defined) || !is_defined ||
        torch.device_type(tensor, &device) || torch.device_index(tensor, &index) ||
        torch.dtype(tensor, &dtype))
        return fail(call, "%s is undefined, but must be a tensor", name);
    const bool is_on_gpu = device == torch.cuda_type();
    if (!is_on_gpu && device != torch.host_type())
        return fail(call, "%s must be on the host or an NVIDIA GPU", name);
    const struct known_type *type = find_type(dtype, (rtdet_dtype){0});
    if (!type)
        return fail(call, "%s has a dtype that no operator takes", name);

    int64_t ndim, *shape, *strides;
    const void *data;
    if (torch.data(tensor, &data) || torch.ndim(tensor, &ndim) || torch.shape(tensor, &shape) ||
        torch.strides(tensor, &strides))
        return fail(call, "%s must be a dense tensor", name);
    const rtdet_device place = {is_on_gpu ? RTDET_DEVICE_CUDA : RTDET_DEVICE_HOST,
                                is_on_gpu ? index : 0};
    *result = (rtdet_tensor){(void *)data, place, (int32_t)ndim, type->ours, shape, strides, 0};
    return true;
}

bool add_tensor(form_call *call, const char *name, torch_tensor *tensor)
{
    if (call->tensor_count == MAX_TENSORS)
        return fail(call, "a list has more tensors than it may");
    rtdet_tensor *described = &call->storage[call->tensor_count];
    call->tensors[call->tensor_count++] = tensor ? described : NULL;
    return !tensor || describe(call, name, tensor, described);
}

bool allocate(form_call *call, const rtdet_shape *shape, torch_tensor **made)
{
    int64_t strides[sizeof shape->sizes / sizeof *shape->sizes], stride = 1;
    for (int dim = shape->ndim - 1; dim >= 0; dim--) {
        strides[dim] = stride;
        if (__builtin_mul_overflow(stride, shape->sizes[dim] ? shape->sizes[dim] : 1, &stride))
            return fail(call, "a result has sizes that no memory could hold");
    }
    const rtdet_device device = call->tensors[0]->device;
    const bool is_on_gpu = device.type == RTDET_DEVICE_CUDA;
    if (torch.empty(shape->ndim, shape->sizes, strides, find_type(INT32_MIN, shape->dtype)->theirs,
                    is_on_gpu ? torch.cuda_type() : torch.host_type(), device.id, made))
        return fail(call, "out of memory: torch could not allocate %lld elements",
                    (long long)stride);
    return true;
}

bool allocate_like(form_call *call, torch_tensor *model, torch_tensor **made)
{
    /* The tensor, and None for each of its five keywords. */
    torch_value stack[6] = {{0}};
    if (torch.share(model, &stack[0].tensor) ||
        torch.dispatch("aten::empty_like", "", stack, TORCH_2_10))
        return fail(call, "out of memory: torch could not allocate a result");
    *made = stack[0].tensor;
    return true;
}
