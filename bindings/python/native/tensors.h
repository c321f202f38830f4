/* Turns Python objects into the C API's tensors. */
#ifndef PY_TENSORS_H
#define PY_TENSORS_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "rtdet/core.h"

enum { MAX_DIMS = 8 };

/* A borrowed tensor: valid for as long as the object that it came from. */
typedef struct tensor_argument {
    rtdet_tensor *tensor; /* NULL for None */
    rtdet_tensor storage;
    int64_t shape[MAX_DIMS], strides[MAX_DIMS];
} tensor_argument;

/* Once, on import: later there may be many threads and no GIL. Returns 0 with an exception set. */
int prepare_for_tensors(void);

/* `object` is None; a DLPack capsule; an object whose type has DLPack's C exchange API; or a tuple
 * (address, type code, bits, shape, strides or None, (device type, id)). Returns 0 with an
 * exception set. */
int to_tensor(PyObject *object, tensor_argument *argument);

#endif
