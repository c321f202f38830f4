#include "tensors.h"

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
    rtdet_device device;
    if (!PyArg_ParseTuple(description, "ObbO!O(ii)", &address, &dtype.code, &dtype.bits,
                          &PyTuple_Type, &shape, &strides, &device.type, &device.id))
        return 0;
    const Py_ssize_t ndim = PyTuple_Size(shape);
    if (ndim > MAX_DIMS) {
        PyErr_Format(PyExc_ValueError, "an array has %zd dimensions, more than any operator takes",
                     ndim);
        return 0;
    }
    argument->storage = (rtdet_tensor){PyLong_AsVoidPtr(address),
                                       device,
                                       (int32_t)ndim,
                                       dtype,
                                       argument->shape,
                                       strides == Py_None ? NULL : argument->strides,
                                       0};
    return !PyErr_Occurred() && read_numbers(shape, argument->shape, ndim) &&
           (strides == Py_None || read_numbers(strides, argument->strides, ndim));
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

static PyObject *exchange_attribute;

int prepare_for_tensors(void)
{
    exchange_attribute = PyUnicode_InternFromString("__dlpack_c_exchange_api__");
    return exchange_attribute != NULL;
}

static int from_exchange_api(PyObject *object, tensor_argument *argument)
{
    PyObject *capsule = PyObject_GetAttr((PyObject *)Py_TYPE(object), exchange_attribute);
    const exchange_api *api = capsule ? PyCapsule_GetPointer(capsule, "dlpack_exchange_api") : NULL;
    Py_XDECREF(capsule);
    while (api && api->major != 1)
        api = api->previous;
    if (api && api->borrow)
        return api->borrow(object, &argument->storage) == 0;
    PyErr_Format(PyExc_TypeError, "%R offers no DLPack exchange that rtdet knows", Py_TYPE(object));
    return 0;
}

int to_tensor(PyObject *object, tensor_argument *argument)
{
    argument->tensor = object == Py_None ? NULL : &argument->storage;
    if (object == Py_None)
        return 1;
    if (PyCapsule_CheckExact(object))
        return from_capsule(object, argument);
    return PyTuple_Check(object) ? from_description(object, argument)
                                 : from_exchange_api(object, argument);
}
