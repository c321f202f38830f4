#include "arguments.h"

PyObject *rtdet_error_type;

/* The parts of DLPack 1 that we read. */
typedef struct versioned_tensor {
    uint32_t major, minor;
    void *manager;
    void (*deleter)(struct versioned_tensor *);
    uint64_t flags;
    rtdet_tensor tensor;
} versioned_tensor;

typedef struct exchange_api {
    uint32_t major, minor;
    const struct exchange_api *previous;
    void (*unused[3])(void);
    int (*borrow)(void *object, rtdet_tensor *tensor);
} exchange_api;

static int read_numbers(PyObject *tuple, int64_t *numbers, Py_ssize_t count)
{
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *item = PyTuple_GetItem(tuple, i);
        numbers[i] = item ? PyLong_AsLongLong(item) : -1;
        if (numbers[i] == -1 && PyErr_Occurred())
            return 0;
    }
    return 1;
}

static int from_description(PyObject *description, tensor_argument *argument)
{
    PyObject *address, *shape, *strides;
    rtdet_dtype dtype = {.lanes = 1};
    if (!PyArg_ParseTuple(description, "ObbO!O!", &address, &dtype.code, &dtype.bits, &PyTuple_Type,
                          &shape, &PyTuple_Type, &strides))
        return 0;
    const Py_ssize_t ndim = PyTuple_Size(shape);
    if (ndim > MAX_DIMS) {
        PyErr_Format(PyExc_ValueError, "an array has %zd dimensions, more than any operator takes",
                     ndim);
        return 0;
    }
    argument->storage = (rtdet_tensor){PyLong_AsVoidPtr(address),
                                       {RTDET_DEVICE_HOST, 0},
                                       (int32_t)ndim,
                                       dtype,
                                       argument->shape,
                                       argument->strides,
                                       0};
    return !PyErr_Occurred() && read_numbers(shape, argument->shape, ndim) &&
           read_numbers(strides, argument->strides, ndim);
}

/* The capsule is left unconsumed, so that its own destructor frees the tensor. */
static int from_capsule(PyObject *capsule, tensor_argument *argument)
{
    if (PyCapsule_IsValid(capsule, "dltensor")) {
        argument->tensor = PyCapsule_GetPointer(capsule, "dltensor");
        return 1;
    }
    versioned_tensor *managed = PyCapsule_GetPointer(capsule, "dltensor_versioned");
    if (!managed)
        return 0;
    if (managed->major != 1) {
        PyErr_Format(PyExc_TypeError, "an array speaks DLPack %u, but rtdet speaks 1",
                     managed->major);
        return 0;
    }
    argument->tensor = &managed->tensor;
    return 1;
}

static int from_exchange_api(PyObject *object, tensor_argument *argument)
{
    static PyObject *attribute;
    if (!attribute && !(attribute = PyUnicode_InternFromString("__dlpack_c_exchange_api__")))
        return 0;
    PyObject *capsule = PyObject_GetAttr((PyObject *)Py_TYPE(object), attribute);
    const exchange_api *api = capsule ? PyCapsule_GetPointer(capsule, "dlpack_exchange_api") : NULL;
    Py_XDECREF(capsule);
    while (api && api->major != 1)
        api = api->previous;
    if (api && api->borrow)
        return api->borrow(object, &argument->storage) == 0;
    PyErr_Format(PyExc_TypeError, "%R offers no DLPack exchange that rtdet knows", Py_TYPE(object));
    return 0;
}

static int to_tensor(PyObject *object, tensor_argument *argument)
{
    argument->tensor = object == Py_None ? NULL : &argument->storage;
    if (object == Py_None)
        return 1;
    if (PyCapsule_CheckExact(object))
        return from_capsule(object, argument);
    return PyTuple_Check(object) ? from_description(object, argument)
                                 : from_exchange_api(object, argument);
}

int begin_call(python_call *call, PyObject *arguments, int tensor_count)
{
    PyObject *tensors, *stream;
    if (!PyArg_ParseTuple(arguments, "O!O!OO", &PyList_Type, &tensors, &PyTuple_Type,
                          &call->options, &stream, &call->allocate))
        return 0;
    for (int i = 0; i < tensor_count; i++) {
        PyObject *item = PyList_GetItem(tensors, i);
        if (!item || !to_tensor(item, &call->storage[i]))
            return 0;
        call->tensors[i] = call->storage[i].tensor;
    }
    call->workspace = NULL;
    call->is_query = stream == Py_None;
    call->queue = (rtdet_queue){.struct_size = sizeof(rtdet_queue),
                                .stream = call->is_query ? NULL : PyLong_AsVoidPtr(stream)};
    return !PyErr_Occurred();
}

void set_workspace(rtdet_queue *queue, char *memory, size_t size)
{
    queue->workspace = memory + -(uintptr_t)memory % WORKSPACE_ALIGNMENT;
    queue->workspace_size = size;
}

PyObject *answer_query(size_t workspace_size, const void *options, size_t options_size)
{
    const size_t bytes = workspace_size ? workspace_size + WORKSPACE_ALIGNMENT : 0;
    return Py_BuildValue("ny#", (Py_ssize_t)bytes, options, (Py_ssize_t)options_size);
}

int add_workspace(python_call *call, size_t size)
{
    const rtdet_tensor *first = call->tensors[0];
    if (size == 0 || !first || first->device.type == RTDET_DEVICE_HOST ||
        first->device.type == RTDET_DEVICE_CUDA_HOST)
        return 1;
    tensor_argument bytes = {0};
    call->workspace =
        PyObject_CallFunction(call->allocate, "n", (Py_ssize_t)(size + WORKSPACE_ALIGNMENT));
    if (!call->workspace || !to_tensor(call->workspace, &bytes) || !bytes.tensor) {
        Py_XDECREF(call->workspace);
        return 0;
    }
    set_workspace(&call->queue, (char *)bytes.tensor->data + bytes.tensor->byte_offset, size);
    return 1;
}

PyObject *end_call(python_call *call, rtdet_status status)
{
    const int is_done = succeeded(status);
    Py_XDECREF(call->workspace);
    return is_done ? Py_BuildValue("") : NULL;
}

int succeeded(rtdet_status status)
{
    if (status == RTDET_OK)
        return 1;
    PyObject *type = status == RTDET_ERROR_ARGUMENT ? PyExc_ValueError
                     : status == RTDET_ERROR_DTYPE  ? PyExc_TypeError
                                                    : rtdet_error_type;
    /* Unlike PyErr_SetString, this survives a path that is not UTF-8. */
    PyErr_Format(type, "%s", rtdet_last_error());
    return 0;
}
