#ifndef PY_XLA_H
#define PY_XLA_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

/* Returns XLA's handlers for the host and for a GPU, as capsules. Each serves every operator. */
PyObject *xla_handlers(PyObject *self, PyObject *unused);

/* An rtdet_queue's parallel_for, whose pool is the xla_call. */
void on_xla_threads(void *pool, int64_t count, void (*task)(void *, int64_t), void *data);

#endif
