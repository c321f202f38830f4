/* XLA's handlers for rtdet.jax. They run without Python, on the public C API alone.
 *
 * A call's operands and then its results are the C function's tensors, in order, and one more
 * result is the workspace. Attribute `absent` has a byte for each tensor, not 0 if that is NULL.
 * `op` is the function's name with its NUL, and `options` its packed options. */
#include "xla.h"

#include "bindings/calls.h"
#include "xla_ffi.h"

typedef struct prepared_call {
    const rtdet_op *op;
    rtdet_tensor storage[MAX_TENSORS];
    const rtdet_tensor *tensors[MAX_TENSORS];
    int32_t count;
    packed_options options;
    rtdet_queue queue;
} prepared_call;

static void *fail(const xla_call *call, int code, const char *message)
{
    xla_error_request request = {{sizeof request, NULL}, message, code};
    return call->api->create_error(&request);
}

static rtdet_dtype dtype_of(int type)
{
    static const rtdet_dtype known[] = {
        [XLA_PRED] = {RTDET_BOOL, 8, 1},   [XLA_S8] = {RTDET_INT, 8, 1},
        [XLA_S16] = {RTDET_INT, 16, 1},    [XLA_S32] = {RTDET_INT, 32, 1},
        [XLA_S64] = {RTDET_INT, 64, 1},    [XLA_U8] = {RTDET_UINT, 8, 1},
        [XLA_U16] = {RTDET_UINT, 16, 1},   [XLA_U32] = {RTDET_UINT, 32, 1},
        [XLA_U64] = {RTDET_UINT, 64, 1},   [XLA_F16] = {RTDET_FLOAT, 16, 1},
        [XLA_F32] = {RTDET_FLOAT, 32, 1},  [XLA_F64] = {RTDET_FLOAT, 64, 1},
        [XLA_BF16] = {RTDET_BFLOAT, 16, 1}};
    return known[type >= 0 && type <= XLA_BF16 ? type : 0];
}

/* These two return 0 for a call that rtdet.jax did not make. */

static int read_attributes(const xla_attributes *attributes, prepared_call *prepared)
{
    for (int i = 0; i < attributes->size; i++)
        if (attributes->types[i] != XLA_ARRAY ||
            ((const xla_array *)attributes->attrs[i])->dtype != XLA_U8)
            return 0;
    if (attributes->size != 3)
        return 0;
    const xla_array *absent = attributes->attrs[0], *name = attributes->attrs[1],
                    *options = attributes->attrs[2];
    prepared->op = memchr(name->data, '\0', name->size) ? rtdet_op_find(name->data) : NULL;
    if (!prepared->op || absent->size > MAX_TENSORS || options->size != packed_size(prepared->op))
        return 0;
    prepared->count = (int32_t)absent->size;
    memcpy(&prepared->options, options->data, options->size);
    link_options(prepared->op, &prepared->options);
    return prepared->options.struct_size == prepared->op->options_size;
}

static int prepare(const xla_call *call, rtdet_device device, prepared_call *prepared)
{
    if (!read_attributes(&call->attrs, prepared) || call->rets.size < 1)
        return 0;
    const char *is_absent = ((const xla_array *)call->attrs.attrs[0])->data;
    const xla_buffer *workspace = call->rets.items[call->rets.size - 1];
    const int64_t buffers = call->args.size + call->rets.size - 1;
    int64_t next = 0;
    for (int i = 0; i < prepared->count; i++) {
        if (is_absent[i])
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
    if (workspace->rank == 1 && workspace->dims[0] >= WORKSPACE_ALIGNMENT)
        set_workspace(&prepared->queue, workspace->data,
                      (size_t)workspace->dims[0] - WORKSPACE_ALIGNMENT);
    return next == buffers;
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

static void *handle(const xla_call *call, int is_on_gpu)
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

    prepared_call prepared = {
        .queue = {sizeof(rtdet_queue), .parallel_for = on_xla_threads, .pool = (void *)call}};
    rtdet_device device = {RTDET_DEVICE_HOST, 0};
    void *error = is_on_gpu ? find_gpu(call, &device, &prepared.queue.stream) : NULL;
    if (error)
        return error;
    if (!prepare(call, device, &prepared))
        return fail(call, XLA_INVALID_ARGUMENT, "rtdet's targets take calls from rtdet.jax only");
    const rtdet_status status = rtdet_op_run(prepared.op, prepared.tensors, prepared.count,
                                             &prepared.options, &prepared.queue);
    if (status == RTDET_OK)
        return NULL;
    const int is_callers = status == RTDET_ERROR_ARGUMENT || status == RTDET_ERROR_DTYPE;
    return fail(call, is_callers ? XLA_INVALID_ARGUMENT : XLA_INTERNAL, rtdet_last_error());
}

static void *on_host(const xla_call *call)
{
    return handle(call, 0);
}

static void *on_gpu(const xla_call *call)
{
    return handle(call, 1);
}

static PyObject *as_capsule(void *(*handler)(const xla_call *))
{
    void *address;
    memcpy((void *)&address, (const void *)&handler, sizeof address);
    return PyCapsule_New(address, NULL, NULL);
}

PyObject *xla_handlers(PyObject *Py_UNUSED(self), PyObject *Py_UNUSED(unused))
{
    return Py_BuildValue("NN", as_capsule(on_host), as_capsule(on_gpu));
}
