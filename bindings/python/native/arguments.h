/* Turns Python objects into the C API's arguments, and its statuses into exceptions. Functions that
 * return an int return 0 with an exception set. */
#ifndef PY_ARGUMENTS_H
#define PY_ARGUMENTS_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "rtdet/rtdet.h"

enum { MAX_DIMS = 8, MAX_TENSORS = RTDET_MAX_LEVELS + 2, WORKSPACE_ALIGNMENT = 256 };

/* The first tensors of an array t, as arguments. */
#define T3 t[0], t[1], t[2]
#define T4 T3, t[3]
#define T5 T4, t[4]
#define T6 T5, t[5]
#define T9 T6, t[6], t[7], t[8]
#define T10 T9, t[9]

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
    int is_query; /* the stream was None */
} python_call;

/* Reads (tensors, options, stream, allocate). A tensor is None; a DLPack capsule; an object whose
 * type has DLPack's C exchange API; or, for host memory, a tuple (address, type code, bits, shape,
 * strides). */
int begin_call(python_call *call, PyObject *arguments, int tensor_count);

/* `memory` has WORKSPACE_ALIGNMENT bytes more than `size`. */
void set_workspace(rtdet_queue *queue, char *memory, size_t size);

PyObject *answer_query(size_t workspace_size, const void *options, size_t options_size);

/* On a GPU, gives the queue a workspace from allocate(size). */
int add_workspace(python_call *call, size_t size);

/* Lets go of the workspace, and returns None or NULL. */
PyObject *end_call(python_call *call, rtdet_status status);

int succeeded(rtdet_status status);
extern PyObject *rtdet_error_type;

#endif
