#ifndef PY_XLA_H
#define PY_XLA_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

/* Returns XLA's handlers for the host and for a GPU, as capsules. Each serves every operator. */
PyObject *xla_handlers(PyObject *self, PyObject *unused);

/* An rtdet_queue's parallel_for, whose pool is the xla_call. On Windows, Python 3.7's stable
 * library lacks the locks that it needs. */
#ifdef _WIN32
#define on_xla_threads NULL
#else
void on_xla_threads(void *pool, int64_t count, void (*task)(void *, int64_t), void *data);
#endif

#endif
