/* XLA's handlers for rtdet.jax. They run without Python, on the public C API alone.
 *
 * A call's operands and then its results are the C function's tensors, in order, and one more
 * result is the workspace. Attribute `absent` has a bit for each tensor that is NULL, and `options`
 * holds the bytes of the options struct. */
#include "xla.h"

#include <string.h>

#include "xla_ffi.h"

enum { MOST_TENSORS = 9, MOST_OPTION_WORDS = 32 };

typedef rtdet_status operator_function(const rtdet_tensor *const *t, const void *options,
                                       const rtdet_queue *queue);

typedef struct prepared_call {
    rtdet_tensor storage[MOST_TENSORS];
    const rtdet_tensor *tensors[MOST_TENSORS];
    size_t options[MOST_OPTION_WORDS];
    rtdet_queue queue;
} prepared_call;

static void *fail(const xla_call *call, int code, const char *message)
{
    xla_error_request request = {{sizeof request, NULL}, message, code};
    return call->api->create_error(&request);
}

static rtdet_dtype dtype_of(int type)
{
    const uint8_t code = type == XLA_S32 || type == XLA_S64 ? RTDET_INT
                         : type == XLA_BF16                 ? RTDET_BFLOAT
                                                            : RTDET_FLOAT;
    const uint8_t bits = type == XLA_F16 || type == XLA_BF16  ? 16
                         : type == XLA_F32 || type == XLA_S32 ? 32
                         : type == XLA_F64 || type == XLA_S64 ? 64
                                                              : 0;
    return (rtdet_dtype){code, bits, 1};
}

/* Returns 0 for a call that rtdet.jax did not make. */
static int prepare(const xla_call *call, int count, rtdet_device device, prepared_call *prepared)
{
    const xla_attributes *attributes = &call->attrs;
    if (attributes->size != 2 || attributes->types[0] != XLA_SCALAR ||
        attributes->types[1] != XLA_ARRAY || call->rets.size < 1)
        return 0;
    const xla_scalar *absent = attributes->attrs[0];
    const xla_array *options = attributes->attrs[1];
    const xla_buffer *workspace = call->rets.items[call->rets.size - 1];
    if (absent->dtype != XLA_S32 || options->dtype != XLA_U8 || workspace->rank != 1 ||
        options->size > sizeof prepared->options)
        return 0;
    memcpy(prepared->options, options->data, options->size);

    const int64_t buffers = call->args.size + call->rets.size - 1;
    int64_t next = 0;
    for (int i = 0; i < count; i++) {
        if (*(const int32_t *)absent->value >> i & 1)
            continue;
        if (next == buffers)
            return 0;
        const xla_buffer *buffer = next < call->args.size
                                       ? call->args.items[next]
                                       : call->rets.items[next - call->args.size];
        prepared->storage[i] = (rtdet_tensor){
            buffer->data, device, (int32_t)buffer->rank, dtype_of(buffer->dtype), buffer->dims,
            NULL,         0};
        prepared->tensors[i] = &prepared->storage[i];
        next++;
    }
    if (workspace->dims[0] >= WORKSPACE_ALIGNMENT)
        set_workspace(&prepared->queue, workspace->data,
                      (size_t)workspace->dims[0] - WORKSPACE_ALIGNMENT);
    return next == buffers && prepared->options[0] == options->size;
}

static void *find_gpu(const xla_call *call, rtdet_device *device, void **stream)
{
    if (call->api->head.struct_size < sizeof *call->api)
        return fail(call, XLA_INTERNAL, "this jaxlib is too old for rtdet.jax");
    xla_stream_request for_stream = {{sizeof for_stream, NULL}, call->ctx, NULL};
    xla_device_request for_device = {{sizeof for_device, NULL}, call->ctx, 0};
    void *error = call->api->get_stream(&for_stream);
    if (!error)
        error = call->api->get_device(&for_device);
    *device = (rtdet_device){RTDET_DEVICE_CUDA, for_device.device_ordinal};
    *stream = for_stream.stream;
    return error;
}

static void *handle(const xla_call *call, operator_function *function, int count, int on_gpu)
{
    const xla_extension *extension = call->head.extensions;
    if (extension && extension->type == XLA_METADATA_EXTENSION) {
        xla_metadata *metadata = ((const xla_metadata_query *)extension)->metadata;
        metadata->api_version = (xla_version){{sizeof(xla_version), NULL}, 0, 1};
        metadata->traits = 0;
        return NULL;
    }
    if (call->stage != XLA_EXECUTE)
        return NULL;

    prepared_call prepared = {.queue.struct_size = sizeof(rtdet_queue)};
    rtdet_device device = {RTDET_DEVICE_HOST, 0};
    void *error = on_gpu ? find_gpu(call, &device, &prepared.queue.stream) : NULL;
    if (error)
        return error;
    if (!prepare(call, count, device, &prepared))
        return fail(call, XLA_INVALID_ARGUMENT, "rtdet's targets take calls from rtdet.jax only");
    const rtdet_status status =
        function(prepared.tensors, prepared.options, on_gpu ? &prepared.queue : NULL);
    if (status == RTDET_OK)
        return NULL;
    const int is_callers = status == RTDET_ERROR_ARGUMENT || status == RTDET_ERROR_DTYPE;
    return fail(call, is_callers ? XLA_INVALID_ARGUMENT : XLA_INTERNAL, rtdet_last_error());
}

#define OPERATORS(X)              \
    X(ms_deform_attn_forward, 6)  \
    X(ms_deform_attn_backward, 9) \
    X(nms, 5)                     \
    X(roi_align_forward, 4)       \
    X(roi_align_backward, 4)

#define DEFINE(name, count)                                                     \
    static rtdet_status name(const rtdet_tensor *const *t, const void *options, \
                             const rtdet_queue *queue)                          \
    {                                                                           \
        return rtdet_##name(T##count, options, queue);                          \
    }                                                                           \
    static void *name##_on_host(const xla_call *call)                           \
    {                                                                           \
        return handle(call, name, count, 0);                                    \
    }                                                                           \
    static void *name##_on_gpu(const xla_call *call)                            \
    {                                                                           \
        return handle(call, name, count, 1);                                    \
    }

OPERATORS(DEFINE)

static PyObject *as_capsule(void *(*handler)(const xla_call *))
{
    void *address;
    memcpy((void *)&address, (const void *)&handler, sizeof address);
    return PyCapsule_New(address, NULL, NULL);
}

PyObject *xla_handlers(PyObject *Py_UNUSED(self), PyObject *Py_UNUSED(unused))
{
#define FORMAT(name, count) "s(NN)"
#define ITEM(name, count) , #name, as_capsule(name##_on_host), as_capsule(name##_on_gpu)
    return Py_BuildValue("{" OPERATORS(FORMAT) "}" OPERATORS(ITEM));
}
