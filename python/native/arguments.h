/* Turns Python objects into the C API's arguments, and its statuses into exceptions. Functions that
 * return an int return 0 with an exception set. */
#ifndef PY_ARGUMENTS_H
#define PY_ARGUMENTS_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "rtdet/rtdet.h"

enum { MAX_DIMS = 8 };

/* A borrowed tensor: valid for as long as the object that it came from. */
typedef struct tensor_argument {
    rtdet_tensor *tensor; /* NULL for None */
    rtdet_tensor storage;
    int64_t shape[MAX_DIMS], strides[MAX_DIMS];
} tensor_argument;

/* For "O&". Takes None; a DLPack capsule; an object whose type has DLPack's C exchange API; or,
 * for host memory, a tuple (address, type code, bits, shape, strides). */
int to_tensor(PyObject *object, void *argument);

/* For "O&". Takes a number that is a stream's handle. */
int to_stream(PyObject *object, void *queue);

/* If `like` is on a GPU, gives the queue a workspace from allocate(size). *owner keeps it alive. */
int add_workspace(rtdet_queue *queue, const rtdet_tensor *like, size_t size, PyObject *allocate,
                  PyObject **owner);

int succeeded(rtdet_status status);
extern PyObject *rtdet_error_type;

#endif
