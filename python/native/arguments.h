/* Turns Python objects into the C API's arguments, and its statuses into exceptions. Functions that
 * return an int return 0 with an exception set. */
#ifndef PY_ARGUMENTS_H
#define PY_ARGUMENTS_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "rtdet/rtdet.h"

enum { MAX_DIMS = 8, MAX_TENSORS = RTDET_MAX_LEVELS + 2 };

/* A borrowed tensor: valid for as long as the object that it came from. */
typedef struct tensor_argument {
    rtdet_tensor *tensor; /* NULL for None */
    rtdet_tensor storage;
    int64_t shape[MAX_DIMS], strides[MAX_DIMS];
} tensor_argument;

typedef struct python_call {
    const rtdet_tensor *tensors[MAX_TENSORS];
    tensor_argument storage[MAX_TENSORS];
    PyObject *options, *allocate, *workspace;
    rtdet_queue queue;
} python_call;

/* Reads (tensors, options, stream, allocate). A tensor is None; a DLPack capsule; an object whose
 * type has DLPack's C exchange API; or, for host memory, a tuple (address, type code, bits, shape,
 * strides). */
int begin_call(python_call *call, PyObject *arguments, int tensor_count);

/* On a GPU, gives the queue a workspace from allocate(size). */
int add_workspace(python_call *call, size_t size);

/* Lets go of the workspace, and returns None or NULL. */
PyObject *end_call(python_call *call, rtdet_status status);

int succeeded(rtdet_status status);
extern PyObject *rtdet_error_type;

#endif
