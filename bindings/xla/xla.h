#ifndef PY_XLA_H
#define PY_XLA_H

#include "bindings/python/native/arguments.h"

/* Returns {operator: (handler for the host, handler for a GPU)}, as capsules. */
PyObject *xla_handlers(PyObject *self, PyObject *unused);

#endif
